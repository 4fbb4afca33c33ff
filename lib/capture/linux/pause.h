/* Two ways to bring every thread that is THREAD_UNSEEN, and surveyed, into the snapshot. */
#pragma once

#include "capture/linux/process/process.h"

/* All at one instant, in one pause. */
bool pause_all_threads(struct process *process, struct error *error);
/* One thread at a time. */
bool pause_each_thread(struct process *process, struct error *error);
