/*
 * --running. A thread that has run gets a perf ring, and each snapshot takes one sample from it.
 * The others, and those whose walks need more than such a sample holds, are stopped if a tick finds
 * them running. Both ways give one sample for each period of processor time.
 */
#pragma once

#include "capture/linux/process/process.h"

/* Before the survey: keeps it away from the threads that have rings. */
void profile_begin(struct process *process);
/* After the other threads have been visited: walks the samples, and opens new rings. */
void profile_take_samples(struct process *process);
/* Whether a thread that was stopped had only just woken, or was about to sleep. */
bool profile_is_between_sleeps(const struct process *process, const struct thread *record);
