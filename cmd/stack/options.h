/* btstack's command line: the options of all five stages, and the targets. */
#pragma once

#include "capture/options.h"
#include "cli/cli.h"
#include "pipeline/pipeline.h"

struct stack_options {
    struct cli cli;
    struct snapshot_options capture; /* its `dumps` are all the files, streams too */
    struct pipeline_options stages;
    const char *save_path;
};

/* Exits on a mistake. */
void stack_options_parse(struct stack_options *options, int argc, char **argv);
