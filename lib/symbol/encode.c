#include "symbol/encode.h"

enum { LEB128_BITS = 7, LEB128_MORE = 1 << LEB128_BITS, LEB128_SIGN = LEB128_MORE / 2 };

void encode_uleb128(struct buffer *buffer, uint64_t value)
{
    for (; value >= LEB128_MORE; value >>= LEB128_BITS) {
        buffer_append_char(buffer, (char)(value | LEB128_MORE));
    }
    buffer_append_char(buffer, (char)value);
}

void encode_sleb128(struct buffer *buffer, int64_t value)
{
    for (; value >= LEB128_SIGN || value < -LEB128_SIGN; value >>= LEB128_BITS) {
        buffer_append_char(buffer, (char)(value | LEB128_MORE));
    }
    buffer_append_char(buffer, (char)(value & (LEB128_MORE - 1)));
}

void encode_unsigned_at(char *place, uint64_t value, size_t size, bool big_endian)
{
    for (size_t i = 0; i < size; i++) {
        place[big_endian ? size - 1 - i : i] = (char)(value >> (8 * i));
    }
}

void encode_unsigned(struct buffer *buffer, uint64_t value, size_t size, bool big_endian)
{
    VECTOR_RESERVE(buffer, size);
    encode_unsigned_at(buffer->items + buffer->count, value, size, big_endian);
    buffer->count += size;
}
