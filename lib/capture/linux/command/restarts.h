/*
 * A signal that would be ignored still reaches a traced thread, and fails calls like epoll_wait
 * with EINTR. Such a call is made again, with its whole time limit. So that a run of signals cannot
 * put the limit off for ever, a repeated epoll_wait is followed until it returns.
 */
#pragma once

#include "base/vector.h"

#include <sys/types.h>

struct restart {
    pid_t tid;
    uint64_t deadline;
};

struct restarts {
    struct restart *items;
    size_t count, capacity;
};

/* These are for a stopped thread, and return the ptrace request to resume it with. */
int restarts_hide_interruption(struct restarts *restarts, pid_t tid);
int restarts_follow_call(struct restarts *restarts, pid_t tid);

void restarts_forget(struct restarts *restarts, pid_t tid);
