/* Hash tables, over libiberty's. Zero is a valid empty value for both kinds. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

/* From 64-bit keys to pointers. */
struct map {
    struct htab *table;
    struct arena entries;
};

/* NULL when absent. */
void *map_get(const struct map *map, uint64_t key);
/* Where the key's value lives: NULL for a new key. The slot never moves. */
void **map_slot(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_deinit(struct map *map);

/* Numbers distinct byte strings 0, 1, 2... and keeps a terminated, 8-aligned copy of each. */
struct interner {
    struct htab *table;
    struct arena copies;
    VECTOR(struct bytes) strings;
};

/* A new string gets the number `strings.count` had before the call. */
uint32_t interner_add(struct interner *interner, struct bytes string);
bool interner_find(const struct interner *interner, struct bytes string, uint32_t *number);
void interner_clear(struct interner *interner);
void interner_deinit(struct interner *interner);

static inline const char *interner_string(const struct interner *interner, size_t number)
{
    return (const char *)interner->strings.items[number].data;
}
