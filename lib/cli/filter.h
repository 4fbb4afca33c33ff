/* The main loop of the four filters. */
#pragma once

#include "cli/cli.h"
#include "stream/reader.h"

typedef bool input_visitor(void *context, struct input *input, struct error *error);
typedef bool snapshot_visitor(void *context, struct stream_reader *reader, struct error *error);

/*
 * Opens each operand in turn, or standard input. While a pipe is read, the first Ctrl-C is left to
 * its writer, so that what was sampled still comes out. A missing or damaged input fails the run,
 * but not before the others are read; all but the last error are printed here.
 */
bool filter_each_input(const struct cli *cli, input_visitor *visit, void *context,
                       struct error *error);
/* `parts` is a set of enum stream_part. With STREAM_STACKS, an input that has none fails. */
bool filter_each_snapshot(struct input *input, unsigned parts, snapshot_visitor *visit,
                          void *context, struct error *error);

/* A filter from streams to a stream. */
struct filter {
    enum stage stage; /* its records are written from the snapshot; all others are passed on */
    unsigned parts;
    bool drop_memory;
    const char *next_command; /* what to suggest when the output is a terminal */
    /* Adds this stage's results to the snapshot, for the threads that are not `carried`. */
    bool (*process)(void *context, struct snapshot *snapshot, struct error *error);
    void *context;
    struct notices notices; /* printed after each snapshot */
};

/* Returns the status to exit with. */
int filter_run(struct filter *filter, const struct cli *cli);
