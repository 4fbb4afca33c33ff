/* One snapshot of a live process, from its first read to its last byte written. */
#pragma once

#include "capture/linux/process/process.h"

struct subject {
    pid_t pid;
    const char *reason;
    const struct live_crash *crash;
    struct buffer *backlog;  /* as in a capture */
    uint64_t start_time;     /* tells it from a later process with the same pid */
    struct process *process; /* opened by the first snapshot and after an exec; close it */
};

enum live_result take_snapshot(struct run *run, struct subject *subject, struct error *error);

/* Sets the time, and the fields that say which process it is. Borrows the name in `stat`. */
void take_describe_process(struct snapshot *snapshot, pid_t pid, const struct proc_stat *stat);
