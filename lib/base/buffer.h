/* A growable run of bytes, for building output. Zero is a valid empty buffer. */
#pragma once

#include "base/vector.h"

#include <string.h>

struct buffer {
    char *items;
    size_t count, capacity;
};

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    VECTOR_RESERVE(buffer, size);
    if (size > 0) {
        memcpy(buffer->items + buffer->count, data, size);
    }
    buffer->count += size;
}

static inline void buffer_append_string(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_char(struct buffer *buffer, char character)
{
    VECTOR_PUSH(buffer, character);
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){(const uint8_t *)buffer->items, buffer->count};
}

static inline struct bytes buffer_bytes_from(const struct buffer *buffer, size_t start)
{
    return (struct bytes){(const uint8_t *)buffer->items + start, buffer->count - start};
}

void buffer_append_decimal(struct buffer *buffer, uint64_t value);
void buffer_append_signed(struct buffer *buffer, int64_t value);
/* Lower case with no prefix, padded with zeros to `width` digits. */
void buffer_append_hex(struct buffer *buffer, uint64_t value, unsigned width);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents as a C string, valid until the next change. */
const char *buffer_string(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);
