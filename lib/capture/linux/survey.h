/*
 * The look at each thread that is THREAD_UNSEEN while the process still runs: its name, state and
 * call. It also opens the files and touches the memory that the pause will need.
 */
#pragma once

#include "capture/linux/process/process.h"

#include <pthread.h>
#include <stdatomic.h>

struct survey {
    struct process *process;
    atomic_size_t next_thread;
    pthread_t helper;
    bool has_helper;
};

/* With many threads, starts reading /proc on a second one. Leave the threads alone until the end.
 */
void survey_begin(struct survey *survey, struct process *process);
/* Needs the mappings. */
void survey_finish(struct survey *survey);
