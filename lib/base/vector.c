#include "base/vector.h"

enum { FIRST_CAPACITY = 16 };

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

int compare_leading_u64(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}
