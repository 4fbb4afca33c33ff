/* Finds a Linux process's modules among its mappings. */
#pragma once

#include "capture/capture.h"

/* The entries of the auxiliary vector that matter here; zero where absent. */
struct auxiliary_vector {
    uint64_t program_headers, program_header_count, entry, loader_base, vdso, random;
};

struct auxiliary_vector auxiliary_vector_parse(struct bytes bytes, struct encoding encoding);

/*
 * Adds a module for each mapped ELF image whose headers are in memory, and sets `private_start`.
 * Needs the snapshot's mappings, with paths and file offsets.
 */
void modules_from_mappings(struct capture *capture, const struct auxiliary_vector *auxiliary);
