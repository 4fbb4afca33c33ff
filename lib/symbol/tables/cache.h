/*
 * A module's tables, in numbered slots, kept between runs in one mapped file. The key covers every
 * file that they came from, and each table is checked against its hash before its first use. A file
 * is never changed, only replaced whole.
 */
#pragma once

#include "base/error.h"

struct cache {
    uint64_t key;
    char *path; /* NULL when nothing is kept */
    struct bytes file;
    struct map slots; /* those that have been used */
    size_t slot_count;
    bool changed;
    struct new_file *new_file; /* while it is being written */
};

/* $XDG_CACHE_HOME/btkit, or NULL if the user has no home. The caller frees it. */
char *cache_default_directory(void);

/* With no directory, the cache only holds what this run puts in it. */
void cache_open(struct cache *cache, const char *directory, uint64_t key);
/* Borrows the contents of a file, for as long as the cache is used. */
void cache_open_bytes(struct cache *cache, struct bytes file, uint64_t key);
void cache_close(struct cache *cache);

/* No bytes if the slot is empty or damaged. */
struct bytes cache_get(struct cache *cache, size_t slot);
/* Borrows the table. One that is not `lasting` serves this run only. */
void cache_put(struct cache *cache, size_t slot, struct bytes table, bool lasting);

/* Writes the file if there is anything new. */
bool cache_save(struct cache *cache, struct error *error);
/* Begins that beside the caller, who must still call cache_save. */
void cache_start_saving(struct cache *cache);
/* Removes the oldest files down to the limit. It lists the folder, so call it once for a run. */
void cache_trim(const char *directory);
