/*
 * The files whose code a recording maps. It holds none of their bytes, so each is looked for when a
 * frame is first found in it, and checked against what the recording knows.
 */
#pragma once

#include "capture/capture.h"
#include "capture/perf/header.h"

#define VDSO_PATH "[vdso]"

struct file_identity {
    uint32_t major, minor;
    uint64_t inode; /* zero if unknown */
    struct bytes build_id;
};

struct mapped_file {
    struct file_identity identity;
    bool searched;
    struct object *object;   /* NULL if the search found nothing */
    const struct arch *arch; /* of the object */
    const char *found_path;  /* where the filters will look */
    const char *problem;     /* why a file that is there is not used */
    struct bytes fingerprint;
    char path[]; /* a mapping's `path` points here */
};

/* Zero, with the first three set, is a valid empty table. */
struct mapped_files {
    struct run *run;
    const struct perf_header *header;
    uint64_t end_time; /* of the recording, since 1970; zero if unknown */
    struct arena arena;
    struct map by_hash;
    VECTOR(struct object *) own_objects;
};

void mapped_files_deinit(struct mapped_files *files);
struct mapped_file *mapped_files_add(struct mapped_files *files, const char *path,
                                     struct file_identity identity);
void mapped_files_search(struct mapped_files *files, struct mapped_file *file,
                         const struct snapshot *process);

/* NULL for generated code. */
static inline struct mapped_file *mapped_file_of(const struct mapping *mapping)
{
    return mapping->path ? CONTAINER_OF(without_const(mapping->path), struct mapped_file, path)
                         : NULL;
}

/* Whether the recording can have been made under the running kernel, going by its release. */
bool perf_release_is_running(const struct perf_header *header);
/* Where perf record keeps its copy, called `name`, of what has this ID. NULL if there is no home.
 */
const char *perf_cache_path(struct arena *arena, struct bytes build_id, const char *name);
