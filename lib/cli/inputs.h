/* The files that a program reads in turn. */
#pragma once

#include "base/input.h"
#include "cli/cli.h"

typedef bool input_visitor(void *context, struct input *input, struct error *error);

/*
 * Opens each path in turn, or standard input if there is none. While a pipe is read, the first
 * Ctrl-C is left to its writer, so that what was sampled still comes out. A missing or damaged
 * input fails the run, but not before the others are read; all but the last error are printed here.
 */
bool inputs_visit(const char *const *paths, size_t count, input_visitor *visit, void *context,
                  struct error *error);

static inline bool inputs_visit_operands(const struct cli *cli, input_visitor *visit, void *context,
                                         struct error *error)
{
    return inputs_visit((const char *const *)cli->operands, cli->operand_count, visit, context,
                        error);
}

bool inputs_is_pipe(int descriptor);
