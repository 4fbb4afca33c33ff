#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

enum { DIGIT_LIMIT = 20, PRINTF_GUESS = 128 };

static inline void append_number(struct buffer *buffer, uint64_t value, unsigned base,
                                 unsigned width)
{
    char digits[DIGIT_LIMIT];
    size_t count = 0;
    do {
        digits[DIGIT_LIMIT - ++count] = HEX_DIGITS[value % base];
        value /= base;
    } while ((value > 0 || count < width) && count < DIGIT_LIMIT);
    buffer_append(buffer, digits + DIGIT_LIMIT - count, count);
}

void buffer_append_decimal(struct buffer *buffer, uint64_t value)
{
    append_number(buffer, value, 10, 0);
}

void buffer_append_signed(struct buffer *buffer, int64_t value)
{
    buffer_append_string(buffer, value < 0 ? "-" : "");
    buffer_append_decimal(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buffer_append_hex(struct buffer *buffer, uint64_t value, unsigned width)
{
    append_number(buffer, value, 16, width);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    size_t length = PRINTF_GUESS;
    size_t room;
    do {
        VECTOR_RESERVE(buffer, length + 1);
        room = buffer->capacity - buffer->count;
        va_list arguments;
        va_start(arguments, format);
        int result = vsnprintf(buffer->items + buffer->count, room, format, arguments);
        va_end(arguments);
        length = result < 0 ? 0 : (size_t)result;
    } while (length >= room);
    buffer->count += length;
}

const char *buffer_string(struct buffer *buffer)
{
    VECTOR_RESERVE(buffer, 1);
    buffer->items[buffer->count] = '\0';
    return buffer->items;
}

void buffer_deinit(struct buffer *buffer)
{
    VECTOR_DEINIT(buffer);
}
