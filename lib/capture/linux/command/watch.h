/* --on-crash: traces the command and its descendants, to see fatal signals before they land. */
#pragma once

#include "capture/linux/command/child.h"
#include "capture/linux/live.h"

struct watch_request {
    struct child *child;
    uint64_t deadline; /* by monotonic_nanoseconds */
    struct notices *notices;
    void (*crashed)(void *context, pid_t pid, const struct live_crash *crash);
    void *context;
};

/* Releases the child. Returns when it ends or at the deadline. `crashed` runs on the tracer. */
bool watch_for_crashes(const struct watch_request *request, struct error *error);
