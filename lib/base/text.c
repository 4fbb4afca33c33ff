#include "base/text.h"

#include "base/cursor.h"

#include <locale.h>
#include <wchar.h>

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_END = 0xe000,
    ELLIPSIS_CODE_POINT = 0x2026,
    REPLACEMENT_CHARACTER = 0xfffd,
    FIRST_SUPPLEMENTARY = 0x10000,
    LAST_CODE_POINT = 0x10ffff,
};

/* The least code point that a UTF-8 sequence of each length may hold. */
static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, FIRST_SUPPLEMENTARY};

static bool is_scalar(uint32_t code_point)
{
    return code_point < HIGH_SURROGATE ||
           (code_point >= SURROGATE_END && code_point <= LAST_CODE_POINT);
}

/* The length of the sequence at `offset`, or zero if it is invalid. */
static size_t decode_utf8(struct bytes text, size_t offset, uint32_t *code_point)
{
    uint8_t lead = text.data[offset];
    *code_point = lead;
    if (lead < 0x80) {
        return 1;
    }
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || length > text.size - offset) {
        return 0;
    }
    *code_point = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        uint8_t byte = text.data[offset + i];
        if ((byte & 0xc0) != 0x80) {
            return 0;
        }
        *code_point = *code_point << 6 | (byte & 0x3fU);
    }
    return *code_point >= least_of_length[length] && is_scalar(*code_point) ? length : 0;
}

bool text_is_utf8(struct bytes text)
{
    size_t length = 1;
    for (size_t offset = 0; offset < text.size && length > 0; offset += length) {
        uint32_t code_point;
        length = decode_utf8(text, offset, &code_point);
    }
    return length > 0;
}

static bool is_printable(uint32_t code_point)
{
    bool control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
    bool separator_or_override = code_point >= 0x2028 && code_point <= 0x202e;
    bool isolate = code_point >= 0x2066 && code_point <= 0x2069;
    bool illegal_in_xml = code_point == 0xfffe || code_point == 0xffff;
    return !control && !separator_or_override && !isolate && !illegal_in_xml;
}

void text_append_printable(struct buffer *buffer, struct bytes text)
{
    size_t clean_from = 0;
    for (size_t offset = 0; offset < text.size;) {
        uint32_t code_point;
        size_t length = decode_utf8(text, offset, &code_point);
        if (length > 0 && is_printable(code_point)) {
            offset += length;
            continue;
        }
        buffer_append(buffer, text.data + clean_from, offset - clean_from);
        buffer_append_string(buffer, "\\x");
        buffer_append_hex(buffer, text.data[offset], 2);
        clean_from = ++offset;
    }
    if (clean_from < text.size) {
        buffer_append(buffer, text.data + clean_from, text.size - clean_from);
    }
}

const char *text_copy_printable(struct arena *arena, struct buffer *scratch, const char *text)
{
    if (!text || !*text) {
        return NULL;
    }
    size_t start = scratch->count;
    text_append_printable(scratch, bytes_of_string(text));
    const char *copy = arena_text(arena, scratch->items + start, scratch->count - start);
    scratch->count = start;
    return copy;
}

void text_append_code_point(struct buffer *buffer, uint32_t code_point)
{
    static const uint8_t lead_of_length[] = {0, 0, 0xc0, 0xe0, 0xf0};
    code_point = is_scalar(code_point) ? code_point : REPLACEMENT_CHARACTER;
    unsigned length = 4;
    while (code_point < least_of_length[length]) {
        length--;
    }
    buffer_append_char(buffer, (char)(lead_of_length[length] | code_point >> (6 * (length - 1))));
    while (--length > 0) {
        buffer_append_char(buffer, (char)(0x80 | ((code_point >> (6 * (length - 1))) & 0x3f)));
    }
}

void text_append_utf16(struct buffer *buffer, struct bytes text, bool big_endian)
{
    struct cursor cursor = cursor_over(text, (struct encoding){.big_endian = big_endian});
    while (cursor_left(&cursor) >= 2) {
        uint32_t unit = cursor_u16(&cursor);
        struct cursor ahead = cursor;
        uint32_t next = cursor_u16(&ahead);
        if (unit >= HIGH_SURROGATE && unit < LOW_SURROGATE && next >= LOW_SURROGATE &&
            next < SURROGATE_END) {
            unit = FIRST_SUPPLEMENTARY + ((unit - HIGH_SURROGATE) << 10) + (next - LOW_SURROGATE);
            cursor = ahead;
        }
        text_append_code_point(buffer, unit);
    }
}

/* The user's own locale may be "C", in which no character past ASCII has a width. */
static size_t width_of(uint32_t code_point)
{
    static locale_t unicode;
    /* Most runs have no other characters, and so never load the locale. */
    if (code_point < 0x80 || code_point == ELLIPSIS_CODE_POINT) {
        return 1;
    }
    unicode = unicode ? unicode : newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(unicode);
    int width = wcwidth((wchar_t)code_point);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

/* Steps over whole characters while they fit in `limit` columns. Returns the bytes passed. */
static size_t measure(struct bytes text, size_t limit, size_t *width)
{
    size_t offset = 0;
    for (*width = 0; offset < text.size;) {
        uint32_t code_point;
        size_t length = max_u64(decode_utf8(text, offset, &code_point), 1);
        size_t columns = width_of(code_point);
        if (columns > limit - *width) {
            break;
        }
        *width += columns;
        offset += length;
    }
    return offset;
}

size_t text_width(struct bytes text)
{
    size_t width;
    measure(text, SIZE_MAX, &width);
    return width;
}

size_t text_append_start(struct buffer *buffer, struct bytes text, size_t limit)
{
    size_t width;
    bool fits = measure(text, limit, &width) == text.size;
    buffer_append(buffer, text.data,
                  fits ? text.size : measure(text, max_u64(limit, 1) - 1, &width));
    buffer_append_string(buffer, fits ? "" : ELLIPSIS);
    return width + !fits;
}

size_t text_append_end(struct buffer *buffer, struct bytes text, size_t limit)
{
    size_t width = text_width(text);
    if (width <= limit) {
        buffer_append(buffer, text.data, text.size);
        return width;
    }
    size_t excess = width - max_u64(limit, 1) + 1;
    size_t dropped;
    size_t start = measure(text, excess, &dropped);
    /* The cut fell inside a wide character. */
    start = dropped < excess ? measure(text, excess + 1, &dropped) : start;
    buffer_append_string(buffer, ELLIPSIS);
    buffer_append(buffer, text.data + start, text.size - start);
    return width - dropped + 1;
}

bool text_equal(const char *left, const char *right)
{
    return left == right || (left && right && strcmp(left, right) == 0);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_names_file(const char *path, const char *stem)
{
    const char *name = text_base_name(path);
    /* The terminator is in the list too. */
    return text_starts_with(name, stem) && strchr("0123456789.-", name[strlen(stem)]);
}
