#include "base/cursor.h"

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
