/* The files that name a module's addresses. */
#pragma once

#include "base/buffer.h"
#include "object/finder.h"

/* Each is NULL if the module has none, or it was not found. */
struct symbol_files {
    struct object *loaded, *debug, *supplement, *package;
};

struct symbol_files symbol_files_find(struct finder *finder, const struct snapshot *snapshot,
                                      const struct module *module);
/* An address in the target, less the same address in the files. */
uint64_t symbol_files_bias(const struct symbol_files *files, const struct snapshot *snapshot,
                           const struct module *module);
/* Appends bytes that change whenever one of the files does. */
void symbol_files_identify(const struct symbol_files *files, struct buffer *key);
/* Of the loaded file, then of the debug file. */
void symbol_files_each_symbol(const struct symbol_files *files, symbol_visitor *visit,
                              void *context);
