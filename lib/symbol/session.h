/* What every mode needs: the finder, and a symbolizer for each set of files. */
#pragma once

#include "symbol/symbolizer.h"

struct session_options {
    struct finder_options files;
    bool no_cache;
};

struct session {
    struct symbolizer_options options;
    char *cache_directory;
    struct interner file_sets;
    VECTOR(struct symbolizer *) symbolizers; /* numbered as `file_sets` */
};

void session_init(struct session *session, const struct session_options *options,
                  struct notices *notices);
/* Writes what was built to the cache. */
bool session_try_saving(struct session *session, struct error *error);
/* The same, but a cache that cannot be written only costs time, so that is no failure. */
void session_save(struct session *session);
void session_deinit(struct session *session);

/* `files` are the module's. */
struct symbolizer *session_symbolizer(struct session *session, const struct snapshot *snapshot,
                                      const struct module *module, struct symbol_files files);

/* For a file that the user named. NULL if it cannot be read; otherwise fills in `files`. */
struct symbolizer *session_open_file(struct session *session, const char *path,
                                     struct symbol_files *files, struct error *error);
