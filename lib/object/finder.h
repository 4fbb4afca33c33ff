/* Finds the files behind a snapshot's modules. A file that does not match is never returned. */
#pragma once

#include "object/object.h"

struct finder_options {
    const char *sysroot;
    const char *executable; /* btsnap -e */
    VECTOR(const char *) debug_directories;
    bool verbose;
};

struct finder;

/* Borrows both arguments. Objects stay open until the finder is freed. */
struct finder *finder_new(const struct finder_options *options, struct notices *notices);
void finder_free(struct finder *finder);

/* The file that was loaded, or NULL. */
struct object *finder_open_module(struct finder *finder, const struct snapshot *snapshot,
                                  const struct module *module);
/* The file that holds the module's DWARF, which may be the same one, or NULL. */
struct object *finder_open_debug(struct finder *finder, const struct snapshot *snapshot,
                                 const struct module *module);

typedef bool companion_matcher(struct bytes contents, const char *id);

/* The contents of a companion file that `matches` accepts, or no bytes. */
struct bytes finder_open_companion(struct finder *finder, const struct snapshot *snapshot,
                                   const char *path, const char *id, companion_matcher *matches);
