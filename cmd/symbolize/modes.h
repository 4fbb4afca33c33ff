/* btsym's ways of working. Each returns the status to exit with. */
#pragma once

#include "cli/cli.h"
#include "symbol/stage.h"

struct options {
    struct cli cli;
    struct symbol_options symbols;

    /* For one file, as addr2line has them. */
    const char *executable, *section;
    bool addresses, functions, inlines, demangle, pretty, base_names;

    VECTOR(const char *) lookups;
    bool index;
};

int symbolize_streams(const struct options *options);
int symbolize_addresses(const struct options *options);
int look_up_names(const struct options *options);
int index_files(const struct options *options);
