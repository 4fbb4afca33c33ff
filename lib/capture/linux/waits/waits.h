/*
 * What the kernel knows of each thread's wait: its processor time, its wchan, and the socket, pipe,
 * file lock or child that it is blocked on. All of it is read while the process runs.
 */
#pragma once

#include "capture/linux/process/process.h"

/*
 * Around the snapshots of processes that are taken together. They then share one listing of the
 * machine's descriptors, and each thread is marked if it has not run since this call.
 */
void waits_begin_capture(struct run *run, const struct pid_list *pids);
void waits_end_capture(struct run *run);

/* Once the thread's call has been read, and before any stop. Two threads may share this work. */
void waits_note_thread(const struct process *process, struct live_thread *thread);
/* After the pause, with the snapshot's threads in place. */
void waits_find(struct process *process);
