/*
 * --kernel: the frames of a blocked thread, from /proc/PID/task/TID/stack, and those of a sample.
 * A stop takes a thread out of its call, so its frames are read before that.
 */
#pragma once

#include "capture/linux/process/process.h"

/* Before anything is stopped. Changes nothing but the thread. */
void kernel_stack_note_thread(const struct process *process, struct live_thread *thread);
/* Gives the snapshot's threads the frames of the calls that they were seen in. */
void kernel_stacks_find(struct process *process);

/* Loads the kernel's symbols, which takes too long to be left until there are samples waiting. */
void kernel_stack_prepare_samples(void);
/* Its frames last until the next snapshot begins. */
struct kernel_stack kernel_stack_of_sample(struct process *process, struct cursor chain);
