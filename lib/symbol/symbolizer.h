/*
 * Names the addresses of one module, in the file's own terms. Tables come from the cache or are
 * built, a unit at a time, when an address first needs them.
 */
#pragma once

#include "symbol/symbol_files.h"
#include "symbol/tables/answer.h"

struct symbolizer_options {
    struct finder *finder;
    struct notices *notices;
    const char *cache_directory; /* NULL for none */
    bool verbose;
};

struct symbolizer;
struct dwarf_source;

/* Copies the module, and what the finder needs of the snapshot. Works even with no files. */
struct symbolizer *symbolizer_new(const struct symbolizer_options *options,
                                  const struct snapshot *snapshot, const struct module *module,
                                  struct symbol_files files);
void symbolizer_free(struct symbolizer *symbolizer);

struct symbol_request {
    struct symbolizer *symbolizer;
    uint64_t *addresses;
    size_t count;
};

/* Builds what these addresses need, in parallel. Call it before looking them up. */
void symbolizers_prepare(const struct symbol_request *requests, size_t count);

typedef void progress_reporter(const char *path, size_t done, size_t total);
/* `report` may be NULL. */
void symbolizer_prepare_all(struct symbolizer *symbolizer, progress_reporter *report);

/* Writes what was built to the cache, and sets `has_grown` if there was any. */
bool symbolizer_save(struct symbolizer *symbolizer, bool *has_grown, struct error *error);
/* When nothing more will be prepared: begins that beside the caller, who must still call it. */
void symbolizer_start_saving(struct symbolizer *symbolizer);

/* By the tables of a Go program, which need no preparing. No frames for other code. */
struct symbol symbolizer_lookup_go(struct symbolizer *symbolizer, uint64_t address);
void symbolizer_lookup(struct symbolizer *symbolizer, uint64_t address, struct answer *answer);

/* These three need no preparation. */
bool symbolizer_find_symbol(struct symbolizer *symbolizer, uint64_t address,
                            struct object_symbol *symbol);
/* Gives the offset of the unit that describes the address. */
bool symbolizer_find_unit(struct symbolizer *symbolizer, uint64_t address, uint64_t *offset);
/* All of the module's DWARF, for a worker to read. Its `file` is NULL if there is none. */
struct dwarf_source symbolizer_load_dwarf(struct symbolizer *symbolizer);

/* The .dwo file that was read for an address, or NULL. */
const char *symbolizer_split_file(struct symbolizer *symbolizer, uint64_t address, uint64_t *id);
