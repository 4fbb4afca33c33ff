/*
 * The steps that bring one thread into a snapshot, with a stop or without one. Those that stop a
 * thread run on the tracer.
 */
#pragma once

#include "capture/linux/process/process.h"

/*
 * Takes what /proc shows of a thread that is not to be stopped. Leaves it THREAD_CALL_READ,
 * THREAD_SKIPPED, THREAD_GONE, or THREAD_UNSEEN if it has moved on to where a stop is better.
 */
void visit_read_proc(struct process *process, struct live_thread *thread);
/* Finds its stack, going by its record, and makes room for the copy. */
void visit_plan_copy(struct process *process, struct live_thread *thread);
/* Copies its stack and leaves it THREAD_COPIED. False if it has run since, which voids both steps.
 */
bool visit_copy_blocked(struct process *process, struct live_thread *thread);
/* Both steps, until the thread keeps still for them. */
void visit_blocked(struct process *process, struct live_thread *thread);

/*
 * Leaves it THREAD_INTERRUPTED, THREAD_GONE, THREAD_SKIPPED with `process->refused` set, or
 * THREAD_STOPPED if the tracer is finishing its call, which it cannot leave meanwhile.
 */
void visit_interrupt(struct process *process, struct live_thread *thread);
/*
 * Waits for its stop, and reads its registers. One that does not stop is left THREAD_BLOCKED:
 * soon if it is in an uninterruptible sleep, and after `patience` if it only lacks a processor.
 */
void visit_await(struct process *process, struct live_thread *thread, uint64_t interrupt_time,
                 uint64_t patience);
/* Copies the stacks of stopped threads, and walks those that cannot wait. */
void visit_stopped(struct process *process, struct live_thread *const *threads, size_t count);
void visit_release(const struct process *process, struct live_thread *thread);

bool visit_must_walk_now(const struct process *process, const struct live_thread *thread);
/* For a thread that is THREAD_COPIED. */
void visit_walk(struct process *process, struct live_thread *thread);

/* Everything, for one thread, with no regard to the others. */
void visit_alone(struct process *process, struct live_thread *thread);
/* Once its stack is copied, and before it runs again: walks it now if that cannot wait. */
void visit_copied(struct process *process, struct live_thread *thread);
