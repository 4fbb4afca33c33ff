/* Finds a Linux process's modules among its mappings. */
#pragma once

#include "capture/capture.h"

/* The entries of the auxiliary vector that matter here; zero where absent. */
struct auxiliary_vector {
    uint64_t program_headers, entry, loader_base, vdso, random;
    uint64_t executable_name;
};

struct auxiliary_vector auxiliary_vector_parse(struct bytes bytes, struct encoding encoding);

/* Calls the next two. All three need the snapshot's mappings, with paths and file offsets. */
void modules_from_mappings(struct capture *capture, const struct auxiliary_vector *auxiliary);

/* Adds each mapped ELF image whose headers can be read, if it is new, and sets `private_start`. */
void modules_add_images(struct capture *capture, const struct auxiliary_vector *auxiliary);
/* Adds any other file that is mapped as code, so that its addresses read as name and offset. */
void modules_add_named(struct snapshot *snapshot, const struct auxiliary_vector *auxiliary);

/* JITs keep code in anonymous memory ("//anon" to perf), shared mappings, and files on no disk. */
bool modules_may_be_generated(const char *path, unsigned flags);

/* Makes a module of a name and a place. With no build ID, no file is ever taken for it. */
void module_set_headerless(struct module *module);

/* Consecutive mappings of one file, in the file's order. Anonymous ones may lie between them. */
struct file_run {
    size_t first, end; /* indexes of mappings */
    unsigned flags;    /* of any of the named ones */
};

/* Moves to the next run that is in no module. Start with a zeroed one. */
bool modules_next_unclaimed_run(const struct snapshot *snapshot, struct file_run *run);
