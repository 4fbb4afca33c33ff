/* btsym --export: copies files to where --debug-dir will look for them. */
#pragma once

#include "symbol/symbolizer.h"

struct exporter {
    const char *directory;
    struct interner written;
    struct arena arena;
};

void exporter_deinit(struct exporter *exporter);

bool export_module(struct exporter *exporter, const struct module *module,
                   struct symbol_files files, struct notices *notices, struct error *error);
/* The .dwo file behind a prepared address, if there is one. */
bool export_split_file(struct exporter *exporter, struct symbolizer *symbolizer, uint64_t address,
                       struct error *error);
bool export_companions(struct exporter *exporter, struct finder *finder,
                       const struct snapshot *snapshot, struct notices *notices,
                       struct error *error);
