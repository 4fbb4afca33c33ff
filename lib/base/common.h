/* What nearly every file needs: fixed-width types, byte spans, and allocation that cannot fail. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define UNUSED __attribute__((unused))
#define HEX_DIGITS "0123456789abcdef"

enum { KIB = 1024, MIB = 1024 * KIB, HUGE_PAGE_SIZE = 2 * MIB };

/* A borrowed run of bytes. `data` is NULL when there is none. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

bool bytes_equal(struct bytes left, struct bytes right);
bool bytes_are_zero(struct bytes bytes);
uint64_t bytes_hash(struct bytes bytes);
struct bytes bytes_of_string(const char *text);

static inline uint64_t min_u64(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

static inline uint64_t max_u64(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

/* For qsort callbacks. */
static inline int compare_u64(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

/* `alignment` is a power of two. */
static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
    return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return align_down(value + alignment - 1, alignment);
}

/* These end the program with status 1 when memory runs out, so bound an untrusted size first. */
_Noreturn void out_of_memory(void);
void *allocate_zeroed(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
/* Uninitialized, and in huge pages from HUGE_PAGE_SIZE up: page faults dominate a short run. */
void *allocate_bulk(size_t size) __attribute__((returns_nonnull));

/* For CLEANUP: the argument points at the variable. */
void free_indirect(void *variable);
void close_indirect(const int *descriptor);
#define AUTO_FREE CLEANUP(free_indirect)
#define AUTO_CLOSE CLEANUP(close_indirect)

/* For interfaces that only read but do not say so, such as iovec. */
static inline void *without_const(const void *pointer)
{
    union {
        const void *in;
        void *out;
    } cast = {pointer};
    return cast.out;
}
