/*
 * Finishes the system calls that a stop or an ignored signal interrupts. The thread is sent back
 * to its call instruction to do what is left, and followed with PTRACE_SYSCALL. When that ends, it
 * gets its own registers back, with the result that the first call would have had. Until then its
 * registers are wrong, so the tracer must live on. A signal that has an effect ends the repair,
 * and interrupts the call as it would have.
 *
 * All of this runs on the tracer. It takes no lock, since btsnap may have died holding one.
 */
#pragma once

#include "capture/linux/stop/tracee.h"

/* For each stop, before the thread is resumed. `arch` may be NULL. */
void repair_examine(pid_t tid, const struct arch *arch, struct tracee_stop *stop);
/*
 * Sets the registers of a thread that is about to be resumed. Returns whether that must be with
 * PTRACE_SYSCALL. If the interruption `may_recur`, a timed wait is followed to its end.
 */
bool repair_continue(pid_t tid, bool may_recur);

/* For a thread that was told to stop, and has not yet: its call may be cut short when it does. */
void repair_expect_stop(pid_t tid);
bool repair_expects_stop(pid_t tid);
void repair_forget_expected(pid_t tid);
/* Whether it is being repaired, or a stop is expected. */
bool repair_is_under_way(pid_t tid);
/* A thread that is being repaired cannot leave its call unseen. Gives its own registers. */
bool repair_read_registers(pid_t tid, struct thread *record);

bool repair_is_pending(void);
/* Ends the waits whose time is up, and forgets dead threads. Returns when to call it next. */
uint64_t repair_check_deadlines(void);
