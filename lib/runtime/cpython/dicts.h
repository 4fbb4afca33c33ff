/* Dicts, and the attributes of instances and modules. Every failure yields zero. */
#pragma once

#include "runtime/cpython/objects.h"

/* A hash table of indices, then entries that each end with a key and a value. */
struct cpython_table {
    uint64_t indices, entries;
    uint64_t count;  /* of entries. Deleted ones count too, until the dict is resized */
    uint64_t values; /* where a split table keeps them; otherwise zero */
    uint64_t size;   /* of the hash table: a power of two */
    unsigned index_size, entry_size;
};

/* False, and an empty table, if the object is no dict. */
bool cpython_table_of(struct cpython_heap heap, uint64_t dict, struct cpython_table *table);
/* The value is zero for an entry that was deleted. */
uint64_t cpython_table_key(struct cpython_heap heap, const struct cpython_table *table,
                           uint64_t index);
uint64_t cpython_table_value(struct cpython_heap heap, const struct cpython_table *table,
                             uint64_t index);

/* The value under an ASCII key. It reads every key before that one. */
uint64_t cpython_dict_item(struct cpython_heap heap, uint64_t dict, const char *key);
/* The value under an int below 2 ** 61 - 1, in a dict whose keys are all such. */
uint64_t cpython_dict_item_of_integer(struct cpython_heap heap, uint64_t dict, uint64_t key);
/* An attribute that an instance of a Python class holds itself. */
uint64_t cpython_attribute(struct cpython_heap heap, uint64_t object, const char *name);
uint64_t cpython_global(struct cpython_heap heap, uint64_t module, const char *name);
