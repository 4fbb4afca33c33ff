/*
 * The kernel discards an ignored signal, such as SIGCHLD, only if the thread that it is addressed
 * to is not traced: the thread that forked, or else the main one. If that thread is stopped,
 * another is woken for the signal, and its call is interrupted. So the threads that would be
 * disturbed are attached too, without being stopped: one that is woken reports to the tracer, and
 * has its call finished. See sig_ignored and complete_signal in kernel/signal.c of Linux 6.1.
 *
 * A woken thread returns without a report if another takes the signal first. So where a signal is
 * to be expected, the others are also told to stop, and tracer_serve finishes their calls.
 */
#pragma once

#include "capture/linux/process/process.h"

/* Before the first stop of a snapshot. */
void guard_prepare(struct process *process);
/* Whether a stop of this blocked thread is best avoided, as the others would need attaching. */
bool guard_is_likely_needed(const struct process *process, const struct live_thread *thread);
/* On the tracer, before `thread` is stopped. Sets `refused` if it must not be yet. */
void guard_others(struct process *process, struct live_thread *thread);
/* The same before it is released, as it may have started a child. */
void guard_before_release(struct process *process, struct live_thread *thread);
/* For each signal that an attached thread reports. Allocates nothing. */
void guard_note_signal(pid_t tid, int number);
/*
 * Before a stopped thread is resumed: waits for a thread that was woken to take its signal. If the
 * resumed one took it first, the other would return EINTR without a report. Allocates nothing.
 */
void guard_await_woken(pid_t tid);
