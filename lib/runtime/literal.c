#include "runtime/literal.h"

#include "base/buffer.h"

#include <float.h>
#include <stdio.h>

enum { NUMBER_TEXT_LIMIT = 32 };

const char *literal_quote(struct arena *arena, struct bytes text, char mark, bool is_cut)
{
    CLEANUP(buffer_deinit) struct buffer quoted = {0};
    for (size_t i = 0; i < text.size; i++) {
        char character = (char)text.data[i];
        if (character == '\n') {
            buffer_append_string(&quoted, "\\n");
        } else if (text.data[i] < ' ') {
            buffer_printf(&quoted, "\\u%04x", (unsigned)character);
        } else {
            buffer_append(&quoted, "\\", character == mark || character == '\\');
            buffer_append_char(&quoted, character);
        }
    }
    return arena_printf(arena, "%c%s%c%s", mark, buffer_string(&quoted), mark, is_cut ? "..." : "");
}

static const char *shortest(struct arena *arena, double value, bool single)
{
    char text[NUMBER_TEXT_LIMIT];
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if ((single ? strtof(text, NULL) : strtod(text, NULL)) == value) {
            break;
        }
    }
    return arena_string(arena, text);
}

const char *literal_float(struct arena *arena, uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof(value));
    return shortest(arena, value, true);
}

const char *literal_double(struct arena *arena, uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof(value));
    return shortest(arena, value, false);
}
