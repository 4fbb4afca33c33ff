/* Growable arrays. Zero is a valid empty vector; growing one moves its items. */
#pragma once

#include "base/common.h"

#include <stdlib.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));

static inline void *vector_fit(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    return items && needed <= *capacity ? items : vector_grow(items, capacity, needed, item_size);
}

/* Makes room for `extra` more items. */
#define VECTOR_RESERVE(vector, extra)                                                              \
    ((vector)->items = vector_fit((vector)->items, &(vector)->capacity, (vector)->count + (extra), \
                                  sizeof(*(vector)->items)))

/* The value must not read this vector. */
#define VECTOR_PUSH(vector, ...)                                                                   \
    (VECTOR_RESERVE(vector, 1), (vector)->items[(vector)->count++] = (__VA_ARGS__))

#define VECTOR_LAST(vector) (&(vector)->items[(vector)->count - 1])

#define VECTOR_SORT(vector, compare)                                                               \
    sort_items((vector)->items, (vector)->count, sizeof(*(vector)->items), compare)

/* For items that start with a uint64_t. Stable, and several times faster. */
#define VECTOR_SORT_BY_KEY(vector)                                                                 \
    sort_items_by_key((vector)->items, (vector)->count, sizeof(*(vector)->items))

#define VECTOR_DEINIT(vector)                                                                      \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* qsort that accepts an empty array. */
void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
void sort_items_by_key(void *items, size_t count, size_t size);

/*
 * In an array of structs sorted by a leading uint64_t, the number of items whose key is at most
 * `key`. The item before that index is the last one that starts at or below it.
 */
static inline size_t count_at_or_below(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    while (count > 0) {
        size_t half = count / 2;
        bool below =
            *(const uint64_t *)(const void *)((const char *)items + (low + half) * size) <= key;
        low = below ? low + half + 1 : low;
        count = below ? count - half - 1 : half;
    }
    return low;
}
