/*
 * The kernel discards an ignored signal, such as SIGCHLD, only if the thread that it is addressed
 * to is not traced. If that thread is stopped, another one is woken for the signal, and its call is
 * interrupted. So the threads that would be disturbed are attached too, without being stopped:
 * one that is woken then reports to the tracer, and has its call finished.
 */
#pragma once

#include "capture/linux/process/process.h"

/* Before the first stop of a snapshot. */
void guard_prepare(struct process *process);
/* Whether a stop of this blocked thread would call for that, and is better avoided. */
bool guard_is_likely_needed(const struct process *process, const struct live_thread *thread);
/* On the tracer, before `thread` is stopped. */
void guard_others(struct process *process, struct live_thread *thread);
/*
 * Before a stopped thread is resumed: waits for a thread that was woken to take its signal. If the
 * resumed one took it first, the other would return EINTR without a report. Allocates nothing.
 */
void guard_await_woken(pid_t tid);
