/*
 * The thread that does the tracing. A tracee that never stopped cannot be detached, and would
 * freeze at its next chance; only the tracer's exit lets go of it.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Returns whether it left any thread attached. */
typedef bool tracer_work(void *argument);

/*
 * Calls `work` on a new thread, with job control held off, and returns once that thread is gone.
 * `work` traces threads of `pid`, whose /proc/PID/task is open as `task_directory`.
 */
bool tracer_run(pid_t pid, int task_directory, tracer_work *work, void *argument,
                struct error *error);

/* Sleeps until a tracee stops or ends, and at most a millisecond. */
void tracer_wait(void);
