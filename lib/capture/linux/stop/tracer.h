/*
 * The thread that does the tracing. A tracee that never stopped cannot be detached, and would
 * freeze at its next chance; only the tracer's exit lets go of it.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Returns whether it left any thread attached. */
typedef bool tracer_work(void *argument);

/* Calls `work`, which traces threads of `pid`, on a new thread and with signals held off. */
bool tracer_run(pid_t pid, tracer_work *work, void *argument, struct error *error);

/*
 * Calls `body` on a new thread, where tracer_run works in place and so costs no hand-over. There
 * it fails once a thread is left attached: `body` must then return at once, and write nothing.
 */
bool tracer_host(void (*body)(void *), void *argument, struct error *error);
/* Whether that has happened to the calling thread. */
bool tracer_is_spent(void);

/* Sleeps until a tracee stops or ends, and at most a millisecond. */
void tracer_wait(void);
