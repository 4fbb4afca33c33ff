/* The main loop of the filters from streams to a stream. */
#pragma once

#include "cli/cli.h"
#include "stream/rewriter.h"

struct filter {
    enum stage stage; /* its records are written from the snapshot; all others are passed on */
    unsigned parts;
    bool drop_memory;
    const char *next_command; /* what to suggest when the output is a terminal */
    stage_runner *process;
    void *context;
    struct notices notices; /* printed after each snapshot */
};

/* Returns the status to exit with. */
int filter_run(struct filter *filter, const struct cli *cli);
