#include "base/cursor.h"

enum { LEB128_MORE = 0x80, LEB128_BITS = 7, LEB128_BIT_LIMIT = 70 };

static uint64_t read_leb128(struct cursor *cursor, unsigned *bits)
{
    uint64_t value = 0;
    for (*bits = 0; *bits < LEB128_BIT_LIMIT;) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & ~LEB128_MORE) << *bits;
        *bits += LEB128_BITS;
        if (!(byte & LEB128_MORE)) {
            return cursor->failed ? 0 : value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

uint64_t cursor_uleb128(struct cursor *cursor)
{
    unsigned bits;
    return read_leb128(cursor, &bits);
}

int64_t cursor_sleb128(struct cursor *cursor)
{
    unsigned bits;
    uint64_t value = read_leb128(cursor, &bits);
    return bits < 64 ? sign_extend(value, bits) : (int64_t)value;
}

const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *start = cursor_more(cursor) ? cursor->bytes.data + cursor->offset : NULL;
    const uint8_t *end = start ? memchr(start, '\0', cursor_left(cursor)) : NULL;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    cursor->offset += (size_t)(end - start) + 1;
    return (const char *)start;
}
