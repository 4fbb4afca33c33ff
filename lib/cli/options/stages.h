/* The options of each stage. The comment on a table names the type of its target. */
#pragma once

#include "capture/options.h"
#include "cli/options.h"
#include "render/render.h"
#include "runtime/runtime.h"
#include "symbol/stage.h"

/* struct finder_options: --sysroot and --debug-dir, for every stage that opens files. */
extern const struct option_entry file_option_table[];

/* struct snapshot_options */
extern const struct option_entry capture_option_table[];
/* Adds the pids in a list such as pidof and pgrep print. */
option_taker option_take_ids;
/* Around a command, the usual status for a mistake could be the command's own. */
int capture_usage_status(int argc, char **argv);
/* Exits if the options do not go together, and fills in what follows from them. */
void capture_options_finish(struct snapshot_options *options);
/* Exits if the option `name` would write over a file that the capture reads. */
void capture_options_protect_inputs(const struct snapshot_options *options, const char *name,
                                    const char *path);

/* struct unwind_options */
extern const struct option_entry unwind_option_table[];
/* struct describe_options */
extern const struct option_entry runtime_option_table[];

/* struct symbol_options */
extern const struct option_entry symbol_option_table[];
void symbol_options_finish(const struct symbol_options *options);

/* struct render_options */
extern const struct option_entry render_option_table[];
void render_options_finish(struct render_options *options);
/* Opens the output, and fits the options to it. A binary format is refused a terminal. */
bool render_open_output(struct render_options *options, const struct cli *cli,
                        struct output *output, struct error *error);
