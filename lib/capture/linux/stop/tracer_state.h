/* What btsnap and its tracer share. */
#pragma once

#include "capture/linux/stop/tracer.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

/* Both are ignored by default, and sent to the tracer alone. */
enum { TRACER_WAKE_SIGNAL = SIGURG, TRACER_REAP_SIGNAL = SIGWINCH };

/* Only btsnap goes from idle to busy, and only the tracer makes the other changes. */
enum tracer_state { TRACER_IDLE, TRACER_BUSY, TRACER_ENDING };

struct tracer_job {
    pid_t pid;
    tracer_work *work; /* may be NULL */
    void *argument;
    bool will_recur;
};

struct tracer {
    _Atomic enum tracer_state state;
    struct tracer_job job;
    sem_t progress; /* posted when the tracer changes the state */
    pid_t parent, tid;
    pid_t pid; /* if it is a process */
    bool is_process;
    bool is_denied;           /* only btsnap's own process may trace the job's */
    atomic_uint attach_count; /* odd while it is in PTRACE_SEIZE */
};

/* Its argument is a `struct tracer` with a job. All signals must be blocked. */
int tracer_main(void *argument);
