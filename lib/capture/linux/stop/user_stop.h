/*
 * Stops a running thread only while it is in user mode, so that no system call is interrupted. A
 * perf event that leaves out the kernel sends the thread a signal which the process ignores, and
 * the tracer sees its delivery. The first event takes milliseconds to open, so this serves only
 * where an interrupted call cannot always be finished.
 */
#pragma once

#include "capture/linux/process/thread.h"

enum user_stop {
    USER_STOP_DONE,
    USER_STOP_BLOCKED,     /* it has blocked or exited instead */
    USER_STOP_LATE,        /* it stays in the kernel, where a stop could cut its call short */
    USER_STOP_UNAVAILABLE, /* no perf events, or no signal to spare */
};

/* On the tracer. The thread may be left attached. */
enum user_stop user_stop_request(struct live_thread *thread);
