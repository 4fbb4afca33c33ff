/* What a core leaves out of an assembly is taken from its file in pieces, each kept as a fact. */
#pragma once

#include "target/target.h"

struct piece_source {
    struct target *target;
    const char *topic;
    uint64_t origin; /* pieces start at multiples of their size from here */
    size_t size;
    /* At capture: the file's bytes from `address` on, or none. */
    struct bytes (*find)(void *context, uint64_t address);
    void *context;
};

enum memory_status pieces_read(const struct piece_source *source, uint64_t address, void *buffer,
                               size_t size);
