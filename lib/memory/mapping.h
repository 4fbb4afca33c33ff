/* The layout of a target's address space. A stream keeps the executable mappings only. */
#pragma once

#include "base/vector.h"

enum mapping_flag {
    MAPPING_READ = 1 << 0,
    MAPPING_WRITE = 1 << 1,
    MAPPING_EXECUTE = 1 << 2,
    MAPPING_SHARED = 1 << 3,
    MAPPING_DEVICE = 1 << 4,  /* reading it could have side effects: never read */
    MAPPING_DELETED = 1 << 5, /* `path` no longer leads to the mapped file */
};

struct mapping {
    uint64_t start, end;
    uint64_t file_offset;
    const char *path; /* a file, a kernel label such as "[stack]", or NULL */
    uint64_t inode;
    unsigned flags;
};

/* Sorted by address, with no overlaps. */
struct mappings {
    struct mapping *items;
    size_t count, capacity;
};

static inline const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
    size_t below =
        count_at_or_below(mappings->items, mappings->count, sizeof(struct mapping), address);
    return below > 0 && address < mappings->items[below - 1].end ? &mappings->items[below - 1]
                                                                 : NULL;
}

static inline bool mappings_is_code(const struct mappings *mappings, uint64_t address)
{
    const struct mapping *mapping = mappings_find(mappings, address);
    return mapping && (mapping->flags & MAPPING_EXECUTE);
}
