/*
 * The table of a ConcurrentHashMap, as in java/util/concurrent/ConcurrentHashMap.java of JDK 21 and
 * 25. Each bin is a chain of nodes, a tree that also has such a chain, or a note that the bin has
 * moved to the next, larger table.
 */
#pragma once

#include "runtime/hotspot/virtual/heap_reader.h"

/* What finds a key again after any collection or resizing. */
struct hash_place {
    uint32_t hash;
    uint32_t ordinal; /* among the keys with that hash */
};

struct hash_key {
    uint64_t order; /* scratch for sorting */
    uint64_t object;
    struct hash_place place;
};

struct hash_keys {
    struct hash_key *items;
    size_t count, capacity;
};

enum bins_result {
    BINS_READ,
    BINS_RESIZING, /* some keys are in the next table */
    BINS_DAMAGED,  /* some are missing, perhaps since the table was moved as it was read */
};

struct java_array hash_table_bins(struct hotspot *vm, struct java_object table);

/* Appends the keys of the bins from `first` up to `end`. */
enum bins_result hash_table_read(struct heap_reader *heap, struct java_array bins, uint32_t first,
                                 uint32_t end, struct hash_keys *keys);

/* The address of the slot for that hash, or zero. */
uint64_t hash_table_slot(const struct hotspot *vm, struct java_array bins, uint32_t hash);
/* The key's address, or zero. */
uint64_t hash_table_find(struct hotspot *vm, struct java_array bins, struct hash_place place);
