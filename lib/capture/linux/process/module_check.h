/*
 * After dlclose, another library can come to lie at the same address, and the mappings that were
 * read before the pause would give it the old one's names. So the libraries that a stack points
 * into are checked while the thread stands still, and again once it has been walked.
 */
#pragma once

#include "capture/linux/process/process.h"

/* Just after the modules have been found. */
void module_check_prepare(struct process *process);
/* These set `modules_changed` if one has been replaced. */
void module_check_copies(struct process *process, struct live_thread *const *threads, size_t count);
void module_check_walks(struct process *process);
/*
 * A library can be replaced and then come back between the two checks, so that the walk read the
 * other one's unwind tables. The sign of that is a walk that goes astray there.
 */
bool module_check_went_astray(const struct process *process, const struct stack *stack);
