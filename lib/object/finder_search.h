/* One search for a file: the places to look in, and what the finder's files share. */
#pragma once

#include "object/finder.h"

/* What has been found of one module, which may recur in many snapshots. */
struct finder_entry {
    struct object *module, *debug, *supplement, *package;
    int64_t pid; /* a failed search is repeated only for another process */
    bool sought_module, sought_debug, sought_supplement, sought_package;
};

struct finder {
    const struct finder_options *options;
    struct notices *notices;
    struct interner keys;
    VECTOR(struct finder_entry *) entries; /* numbered as `keys` */
    VECTOR(struct object *) objects;
    VECTOR(struct bytes) companions;
    struct interner companion_keys; /* numbered as `companions` */
    struct arena arena;

    int64_t checked_pid;
    uint64_t checked_start_time;
    const char *process; /* "/proc/PID" if that process is still alive */
    const char *process_root;
};

enum { ROOT_LIMIT = 3 };

#define ANOTHER_BUILD "it is another build"
#define NO_DEBUG_INFORMATION "it has no debug information"

struct search {
    struct finder *finder;
    const struct snapshot *snapshot;
    struct arena arena;
    const char *process; /* "/proc/PID" while the target is alive */
    /* Prefixes under which the target's paths may be: the sysroot, its own root, and ours. */
    const char *roots[ROOT_LIMIT];
    size_t root_count;
    VECTOR(const char *) debug_directories;

    /* NULL to accept the file; otherwise why not. */
    const char *(*refuse)(struct search *search, struct object *object);
    const void *wanted;    /* what `refuse` compares with */
    uint64_t image_offset; /* where in a larger file the object may start */
    struct object *found;
    const char *mismatch;     /* the first file that was refused as ANOTHER_BUILD */
    bool passed_over_symbols; /* a matching file had a symbol table, but no DWARF */
};

void search_init(struct search *search, struct finder *finder, const struct snapshot *snapshot);
void search_deinit(struct search *search);

/* Each does nothing once a file has been found. */
void search_try(struct search *search, const char *format, ...) PRINTF_LIKE(2, 3);
void search_try_in_roots(struct search *search, const char *path);
void search_try_in_debug_directories(struct search *search, const char *path);
/* `kind` is "executable" or "debuginfo". */
void search_try_debuginfod(struct search *search, struct bytes build_id, const char *kind);

void search_report_mismatch(struct search *search, const char *needed);
/* Hands the file that was found, if any, to the finder to close. */
struct object *search_keep(struct search *search);
/* Everything before the last slash; "." if there is none. */
char *search_directory_of(struct search *search, const char *path);

bool build_id_matches(struct bytes wanted, const struct object *object);
struct finder_entry *finder_entry_of(struct finder *finder, const struct snapshot *snapshot,
                                     const struct module *module);
