/* Whether to stop a thread or to read it where it is blocked, going by the last reads of /proc. */
#pragma once

#include "capture/linux/process/process.h"

/* Whether the options leave it out of the snapshot. */
bool choice_leaves_out(const struct process *process, const struct live_thread *thread);

/* Before anything else has been tried. */
bool choice_prefers_stop(const struct process *process, const struct live_thread *thread);
/* After a walk without a stop: whether that fell short, and a stop may be tried. */
bool choice_wants_stop(const struct process *process, const struct live_thread *thread);
/* The note for a thread that is not stopped; NULL if it merely did not need to be. */
const char *choice_note(const struct process *process, const struct live_thread *thread);
