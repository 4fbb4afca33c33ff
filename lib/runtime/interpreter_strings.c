#include "runtime/interpreter.h"

#include "base/text.h"

enum { REPLACEMENT_CHARACTER = 0xfffd, ASCII_DELETE = 0x7f, LAST_CONTROL = 0x9f };
enum { FIRST_SURROGATE = 0xd800, LAST_SURROGATE = 0xdfff };
/* How Python holds the bytes of a file name that is not UTF-8 (PEP 383). */
enum { FIRST_ESCAPED_BYTE = 0xdc80, LAST_ESCAPED_BYTE = 0xdcff };

static struct cursor read_characters(struct memory *memory, struct interpreter_string string,
                                     size_t limit, uint32_t raw[INTERPRETER_NAME_LIMIT])
{
    size_t count = min_u64(string.count, min_u64(limit, INTERPRETER_NAME_LIMIT));
    return memory_cursor(memory, string.address, raw, count * string.width);
}

const char *interpreter_name(struct memory *memory, struct interpreter_string string,
                             struct arena *arena)
{
    uint32_t raw[INTERPRETER_NAME_LIMIT];
    struct cursor cursor = read_characters(memory, string, INTERPRETER_NAME_LIMIT, raw);
    if (cursor.failed) {
        return NULL;
    }
    bool is_cut = string.count > INTERPRETER_NAME_LIMIT;
    if (!string.is_unicode && !is_cut && !memchr(raw, '\0', string.count)) {
        return arena_text(arena, raw, string.count);
    }
    CLEANUP(buffer_deinit) struct buffer text = {0};
    while (cursor_more(&cursor)) {
        uint32_t character = (uint32_t)cursor_unsigned(&cursor, string.width);
        bool is_escaped = character >= FIRST_ESCAPED_BYTE && character <= LAST_ESCAPED_BYTE;
        if (character != 0 && (!string.is_unicode || is_escaped)) {
            buffer_append_char(&text, (char)(character & UINT8_MAX));
        } else {
            text_append_code_point(&text, character ? character : REPLACEMENT_CHARACTER);
        }
    }
    buffer_append_string(&text, is_cut ? "..." : "");
    return arena_string(arena, buffer_string(&text));
}

static void append_quoted(struct buffer *text, uint32_t character, bool is_unicode)
{
    static const char special[] = "\\'\n\r\t";
    static const char letters[] = "\\'nrt";
    const char *found =
        character != 0 && character < ASCII_DELETE ? strchr(special, (int)character) : NULL;
    if (found) {
        buffer_printf(text, "\\%c", letters[found - special]);
    } else if (character < ' ' ||
               (character >= ASCII_DELETE && (character <= LAST_CONTROL || !is_unicode))) {
        buffer_printf(text, "\\x%02" PRIx32, character);
    } else if (character >= FIRST_SURROGATE && character <= LAST_SURROGATE) {
        buffer_printf(text, "\\u%04" PRIx32, character);
    } else {
        text_append_code_point(text, character);
    }
}

bool interpreter_quote(struct memory *memory, struct interpreter_string string, size_t limit,
                       struct buffer *text)
{
    uint32_t raw[INTERPRETER_NAME_LIMIT];
    struct cursor cursor = read_characters(memory, string, limit, raw);
    if (cursor.failed) {
        return false;
    }
    buffer_append_char(text, '\'');
    while (cursor_more(&cursor)) {
        append_quoted(text, (uint32_t)cursor_unsigned(&cursor, string.width), string.is_unicode);
    }
    buffer_append_string(text, string.count > limit ? "'..." : "'");
    return true;
}
