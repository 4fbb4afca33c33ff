/*
 * The bounds-checked reader behind every parser. A read past the end sets `failed` for good and
 * yields zero, so a parser reads straight through and checks once. Loops must test `cursor_more`
 * or `failed`.
 */
#pragma once

#include "base/common.h"

#include <string.h>

/* How the target stores integers. */
struct encoding {
    uint8_t word_size;
    bool big_endian;
};

#define LITTLE_ENDIAN_64 ((struct encoding){.word_size = 8, .big_endian = false})
#define HOST_ENCODING ((struct encoding){sizeof(void *), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__})

struct cursor {
    struct bytes bytes;
    size_t offset;
    struct encoding encoding;
    bool failed;
};

/* `size` is 1 to 8. */
static inline uint64_t decode_unsigned(const void *data, size_t size, bool big_endian)
{
    uint64_t value = 0;
    memcpy(&value, data, size);
    value = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(value) : value;
    return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

/* The low `size` bytes of `value`: 1 to 8. */
static inline void encode_unsigned(uint8_t *data, size_t size, uint64_t value, bool big_endian)
{
    for (size_t i = 0; i < size; i++) {
        data[big_endian ? size - 1 - i : i] = (uint8_t)(value >> (8 * i));
    }
}

/* `bits` is 1 to 64. */
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline struct cursor cursor_over(struct bytes bytes, struct encoding encoding)
{
    return (struct cursor){.bytes = bytes, .encoding = encoding};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->bytes.size - cursor->offset;
}

static inline bool cursor_more(const struct cursor *cursor)
{
    return !cursor->failed && cursor_left(cursor) > 0;
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->offset = cursor->bytes.size;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    if (cursor->failed || offset > cursor->bytes.size) {
        cursor_fail(cursor);
    } else {
        cursor->offset = offset;
    }
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
    }
    if (cursor->failed || !cursor->bytes.data) {
        return (struct bytes){0};
    }
    cursor->offset += size;
    return (struct bytes){cursor->bytes.data + cursor->offset - size, size};
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
    cursor_bytes(cursor, size);
}

/* A cursor over the next `size` bytes, which this one steps past. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
    struct cursor slice = cursor_over(cursor_bytes(cursor, size), cursor->encoding);
    slice.failed = cursor->failed;
    return slice;
}

/* A copy of the cursor, moved to `offset`. */
static inline struct cursor cursor_at(struct cursor cursor, uint64_t offset)
{
    cursor_seek(&cursor, offset);
    return cursor;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    if (size == 0 || size > sizeof(uint64_t)) {
        cursor_fail(cursor);
        return 0;
    }
    struct bytes bytes = cursor_bytes(cursor, size);
    return bytes.data ? decode_unsigned(bytes.data, size, cursor->encoding.big_endian) : 0;
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
    uint64_t value = cursor_unsigned(cursor, size);
    return cursor->failed ? 0 : sign_extend(value, (unsigned)size * 8);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_unsigned(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 8);
}

static inline uint64_t cursor_word(struct cursor *cursor)
{
    return cursor_unsigned(cursor, cursor->encoding.word_size);
}

/* Sets `bits` to the number that it was stored in. */
static inline uint64_t cursor_leb128(struct cursor *cursor, unsigned *bits)
{
    enum { MORE = 0x80, BITS_PER_BYTE = 7, BIT_LIMIT = 70 };
    uint64_t value = 0;
    *bits = 0;
    while (cursor_more(cursor) && *bits < BIT_LIMIT) {
        uint8_t byte = cursor->bytes.data[cursor->offset++];
        value |= (uint64_t)(byte & ~MORE) << *bits;
        *bits += BITS_PER_BYTE;
        if (!(byte & MORE)) {
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
    unsigned bits;
    return cursor_leb128(cursor, &bits);
}

static inline int64_t cursor_sleb128(struct cursor *cursor)
{
    unsigned bits;
    uint64_t value = cursor_leb128(cursor, &bits);
    return bits > 0 && bits < 64 ? sign_extend(value, bits) : (int64_t)value;
}

/* A terminated string; "" and a failed cursor when it has no terminator. */
const char *cursor_string(struct cursor *cursor);
