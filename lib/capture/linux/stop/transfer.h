/*
 * /proc shows no call for a thread that is running, even in the middle of a long write that a stop
 * would cut short. Such a thread soon sleeps on a full or empty buffer, so watching it tells.
 */
#pragma once

#include "capture/linux/process/thread.h"

/* The time for watching all threads: in a pause or a tick, and with no hurry. */
enum {
    TRANSFER_SHORT_WATCH = 20 * NANOSECONDS_PER_MILLISECOND,
    TRANSFER_LONG_WATCH = 250 * NANOSECONDS_PER_MILLISECOND,
};

/* Raises `suspicion` if the last read of its call showed one. */
void transfer_note(struct live_thread *thread, const struct arch *arch);
/* The first look at a running thread: raises `suspicion` if it seems to move data in bulk. */
void transfer_look_for(struct live_thread *thread, const struct arch *arch, uint64_t *time_left);
/*
 * Waits until a running thread blocks, or has computed for longer than a transfer would. False if
 * it did neither in `time_left` nanoseconds, which it uses up. An answer lowers `suspicion`.
 */
bool transfer_watch(struct live_thread *thread, uint64_t *time_left);
