/* btsnap's command line. */
#pragma once

#include "capture/pid_list.h"
#include "cli/cli.h"
#include "object/finder.h"

/* Our own failure around a command, as with timeout(1). */
enum { EXIT_COMMAND_NOT_RUN = 125 };

struct snapshot_options {
    struct cli cli;
    struct finder_options files;
    bool variables, full;

    const char *core_path;

    struct pid_list pids;
    struct pid_list tids; /* empty for all */
    bool children, rolling;

    bool sampling;   /* any of -n, -d and -r */
    uint64_t count;  /* zero for no limit */
    double duration; /* seconds; zero for no limit */
    double rate;     /* per second */
    bool running_only;

    char **command; /* ends with NULL */
    bool on_crash;
    double timeout; /* seconds; zero for none */
};

/* Exits on a mistake. */
void snapshot_options_parse(struct snapshot_options *options, int argc, char **argv);
void snapshot_options_deinit(struct snapshot_options *options);
bool snapshot_options_want_thread(const struct snapshot_options *options, int64_t tid);
