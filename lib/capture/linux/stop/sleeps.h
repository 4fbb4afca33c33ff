/*
 * When traced threads fell asleep. A timed wait that is made again must end when the first one
 * would have, but by the time that the thread stops the kernel has forgotten when that began. So
 * threads are looked at beforehand.
 */
#pragma once

#include "base/common.h"

#include <sys/types.h>

struct sleep_mark {
    uint64_t tid;
    uint64_t count;          /* of its sleeps, with this one; zero if it was awake */
    uint64_t seen_time;      /* when it was first seen in this sleep */
    uint64_t scheduler_time; /* when it last ran, by the clock of `processor`; zero if not known */
    unsigned processor;
};

/* Brings up to date a mark that has its `tid`, for a thread that may have slept for long. */
void sleep_mark_update(struct sleep_mark *mark);

/* The rest are for the tracer. */
void sleeps_add(const struct sleep_mark *mark);
/* Adds the thread with no mark yet, unless it is there. */
void sleeps_track(pid_t tid);
/* Updates all marks, if that is due. Returns when it next is. */
uint64_t sleeps_poll(void);
/* For a stopped thread: when the sleep that the stop ended began, or zero. Allocates nothing. */
uint64_t sleeps_start_of_last(pid_t tid);
/* Once the tracer has ended. */
void sleeps_clear(void);
