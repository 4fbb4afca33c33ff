/* A module's file, read as if it were loaded: where a dump's code and unwind tables come from. */
#pragma once

#include "object/object.h"

struct loaded_file {
    struct memory memory; /* every segment, as it was before the program ran */
    const struct object *object;
    uint64_t bias;
};

struct loaded_file loaded_file_of(const struct object *object, uint64_t bias);
/* The file's own address for its first byte. It must have a segment. */
uint64_t loaded_file_base(const struct object *object);
/* For a module's `moved_headers`. */
uint64_t loaded_file_moved_headers(const struct loaded_file *file);

/*
 * Reads from `address` to the end of its segment at most, and returns how much that was. Segments
 * with any of `excluded_flags` are not read.
 */
size_t loaded_file_read_some(const struct loaded_file *file, unsigned excluded_flags,
                             uint64_t address, uint8_t *buffer, size_t size);
