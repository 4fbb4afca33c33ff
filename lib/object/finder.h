/* Finds the files behind a snapshot's modules. A file that does not match is never returned. */
#pragma once

#include "object/object.h"

struct finder_options {
    const char *sysroot;
    const char *executable; /* btsnap -e */
    VECTOR(const char *) debug_directories;
    bool verbose;
    bool offline; /* never ask a debuginfod server, as while a target waits */
};

struct finder;

/* Borrows both arguments. Objects stay open until the finder is freed. */
struct finder *finder_new(const struct finder_options *options, struct notices *notices);
void finder_free(struct finder *finder);

/* The file that was loaded, or NULL. */
struct object *finder_open_module(struct finder *finder, const struct snapshot *snapshot,
                                  const struct module *module);
/* The file at exactly `module->path`, which the user named: from now on it is that module's. */
struct object *finder_open_named(struct finder *finder, const struct snapshot *snapshot,
                                 const struct module *module, struct error *error);
/* The file that holds the module's DWARF, which may be the same one, or NULL. */
struct object *finder_open_debug(struct finder *finder, const struct snapshot *snapshot,
                                 const struct module *module);

typedef bool companion_matcher(struct bytes contents, const char *id);

/* The contents of a companion file that `matches` accepts, or no bytes. */
struct bytes finder_open_companion(struct finder *finder, const struct snapshot *snapshot,
                                   const char *path, const char *id, companion_matcher *matches);

/* The file that dwz moved the shared part of `debug`'s DWARF to, or NULL. */
struct object *finder_open_supplement(struct finder *finder, const struct snapshot *snapshot,
                                      const struct module *module, struct object *debug);

/* The ID and path by which `debug` names that file; no bytes if it uses none. */
struct bytes finder_supplement_id(struct object *debug, const char **path);

typedef bool split_matcher(struct object *object, void *context);

/* The module's .dwp file, or NULL. Its units are matched one by one, by their IDs. */
struct object *finder_open_package(struct finder *finder, const struct snapshot *snapshot,
                                   const struct module *module);
/* A .dwo file that `matches` accepts, or NULL. The caller closes it. */
struct object *finder_open_split(struct finder *finder, const struct snapshot *snapshot,
                                 const struct module *module, const char *path, uint64_t id,
                                 split_matcher *matches, void *context);

/* Where a debug directory keeps each kind of file; `btsym --export` writes them there. */
char *finder_tree_path(struct arena *arena, const struct module *module, const char *suffix);
char *finder_split_path(struct arena *arena, uint64_t id);
char *finder_companion_path(struct arena *arena, const char *path, const char *id);

/* "build ID 1f2e..." or "fingerprint 1f2e...", for messages. */
char *finder_describe_id(struct arena *arena, const struct module *module);
