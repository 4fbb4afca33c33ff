/* What to capture, and how. */
#pragma once

#include "capture/pid_list.h"
#include "object/finder.h"

/* Our own failure around a command, as with timeout(1). */
enum { EXIT_COMMAND_NOT_RUN = 125 };

struct snapshot_options {
    struct finder_options files;
    bool variables, arguments, full, kernel;
    bool tasks, no_tasks;
    bool frames_suffice; /* nobody will see registers or processor times */

    VECTOR(const char *) dumps; /* the paths of cores and the like */
    const char *event;          /* the one to take from a recording */

    struct pid_list pids;
    VECTOR(const char *) names; /* of processes */
    struct pid_list tids;       /* empty for all */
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

static inline void snapshot_options_deinit(struct snapshot_options *options)
{
    VECTOR_DEINIT(&options->dumps);
    VECTOR_DEINIT(&options->pids);
    VECTOR_DEINIT(&options->names);
    VECTOR_DEINIT(&options->tids);
    VECTOR_DEINIT(&options->files.debug_directories);
}

static inline bool snapshot_options_are_live(const struct snapshot_options *options)
{
    return options->pids.count > 0 || options->names.count > 0;
}

static inline bool snapshot_options_want_tasks(const struct snapshot_options *options)
{
    return options->tasks || !(options->no_tasks || options->sampling || options->tids.count > 0);
}

static inline bool snapshot_options_want_thread(const struct snapshot_options *options, int64_t tid)
{
    return options->tids.count == 0 || pid_list_has(&options->tids, tid);
}
