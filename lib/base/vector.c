#include "base/vector.h"

#include <string.h>

enum { FIRST_CAPACITY = 16, DIGIT_BITS = 8, DIGIT_COUNT = 1 << DIGIT_BITS };

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    *capacity = max_u64(max_u64(*capacity * 2, FIRST_CAPACITY), needed);
    return reallocate(items, *capacity, item_size);
}

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1) {
        qsort(items, count, size, compare);
    }
}

static uint64_t key_at(const char *items, size_t index, size_t size)
{
    return *(const uint64_t *)(const void *)(items + index * size);
}

static void sort_by_digit(const char *from, char *to, size_t count, size_t size, unsigned shift)
{
    size_t starts[DIGIT_COUNT + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        starts[(key_at(from, i, size) >> shift) % DIGIT_COUNT + 1]++;
    }
    for (size_t i = 1; i < DIGIT_COUNT; i++) {
        starts[i] += starts[i - 1];
    }
    for (size_t i = 0; i < count; i++) {
        size_t place = starts[(key_at(from, i, size) >> shift) % DIGIT_COUNT]++;
        memcpy(to + place * size, from + i * size, size);
    }
}

void sort_items_by_key(void *items, size_t count, size_t size)
{
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= key_at(items, i - 1, size) ^ key_at(items, i, size);
        sorted &= key_at(items, i - 1, size) <= key_at(items, i, size);
    }
    if (sorted) {
        return;
    }
    AUTO_FREE char *spare = reallocate(NULL, count, size);
    char *from = items;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGIT_COUNT != 0) {
            char *to = from == spare ? items : spare;
            sort_by_digit(from, to, count, size, shift);
            from = to;
        }
    }
    memmove(items, from, count * size);
}
