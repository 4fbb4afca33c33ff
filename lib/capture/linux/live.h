/* Captures of live Linux processes, for -p and for a command that btsnap runs. */
#pragma once

#include "capture/capture.h"

#include <sys/types.h>

/* A thread that the tracer holds in the delivery stop of a fatal signal. */
struct live_crash {
    pid_t tid; /* zero to capture a process that is watched, but has not crashed */
    const char
        *signal; /* "SIGSEGV"; NULL at an exit, which is kept only if a runtime explains it */
    bool has_fault_address;
    uint64_t fault_address;
    struct signal_origin origin;
};

enum live_result {
    LIVE_DONE,
    LIVE_GONE,         /* the process has exited */
    LIVE_REFUSED,      /* it cannot be read */
    LIVE_WRITE_FAILED, /* no later capture can succeed either */
};

/*
 * Writes one snapshot of the process that has a thread `pid`. `reason` and `crash` may be NULL.
 * Sets `error` for any result but LIVE_DONE.
 *
 * With `crash` it runs on the tracer, and leaves the threads in their stops for the watch. Call
 * tracer_finish after the last.
 */
enum live_result live_capture(struct run *run, pid_t pid, const char *reason,
                              const struct live_crash *crash, struct error *error);
