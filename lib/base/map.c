#include "base/map.h"

#include <libiberty/hashtab.h>

enum { FIRST_TABLE_SIZE = 61 };

struct map_entry {
    uint64_t key;
    void *value;
};

struct interned {
    struct bytes string;
    hashval_t hash;
    uint32_t number;
};

static htab_t new_table(htab_hash hash, htab_eq equal)
{
    return htab_create_alloc(FIRST_TABLE_SIZE, hash, equal, NULL, allocate_zeroed, free);
}

static void clear_table(htab_t table)
{
    if (table && htab_elements(table) > 0) {
        htab_empty(table);
    }
}

static void delete_table(htab_t table)
{
    if (table) {
        htab_delete(table);
    }
}

static hashval_t hash_key(const void *key)
{
    /* 2^64 over the golden ratio: the product's top half depends on every bit of the key. */
    return (hashval_t)((*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static int same_key(const void *entry, const void *key)
{
    return *(const uint64_t *)entry == *(const uint64_t *)key;
}

void *map_get(const struct map *map, uint64_t key)
{
    struct map_entry *entry =
        map->table ? htab_find_with_hash(map->table, &key, hash_key(&key)) : NULL;
    return entry ? entry->value : NULL;
}

void **map_slot(struct map *map, uint64_t key)
{
    if (!map->table) {
        map->table = new_table(hash_key, same_key);
    }
    void **slot = htab_find_slot_with_hash(map->table, &key, hash_key(&key), INSERT);
    if (!*slot) {
        *slot = arena_copy(&map->entries, &(struct map_entry){key, NULL}, sizeof(struct map_entry));
    }
    return &((struct map_entry *)*slot)->value;
}

void map_clear(struct map *map)
{
    clear_table(map->table);
    arena_reset(&map->entries);
}

void map_deinit(struct map *map)
{
    delete_table(map->table);
    arena_deinit(&map->entries);
    *map = (struct map){0};
}

static hashval_t hash_interned(const void *entry)
{
    return ((const struct interned *)entry)->hash;
}

static int same_interned(const void *left_entry, const void *right_entry)
{
    const struct interned *left = left_entry;
    const struct interned *right = right_entry;
    return left->hash == right->hash && bytes_equal(left->string, right->string);
}

uint32_t interner_add(struct interner *interner, struct bytes string)
{
    if (!interner->table) {
        interner->table = new_table(hash_interned, same_interned);
    }
    struct interned wanted = {string, (hashval_t)bytes_hash(string),
                              (uint32_t)interner->strings.count};
    void **slot = htab_find_slot_with_hash(interner->table, &wanted, wanted.hash, INSERT);
    if (!*slot) {
        struct interned *entry = arena_copy(&interner->copies, &wanted, sizeof(wanted));
        entry->string.data = (uint8_t *)arena_text(&interner->copies, string.data, string.size);
        VECTOR_PUSH(&interner->strings, entry->string);
        *slot = entry;
    }
    return ((struct interned *)*slot)->number;
}

bool interner_find(const struct interner *interner, struct bytes string, uint32_t *number)
{
    struct interned wanted = {string, (hashval_t)bytes_hash(string), 0};
    const struct interned *entry =
        interner->table ? htab_find_with_hash(interner->table, &wanted, wanted.hash) : NULL;
    *number = entry ? entry->number : 0;
    return entry != NULL;
}

void interner_clear(struct interner *interner)
{
    clear_table(interner->table);
    arena_reset(&interner->copies);
    interner->strings.count = 0;
}

void interner_deinit(struct interner *interner)
{
    delete_table(interner->table);
    arena_deinit(&interner->copies);
    VECTOR_DEINIT(&interner->strings);
    *interner = (struct interner){0};
}
