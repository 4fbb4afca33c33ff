/* Repeated snapshots of live processes, at the rate and for the time that the options give. */
#pragma once

#include "capture/capture.h"
#include "capture/linux/proc.h"

struct sampling {
    const struct pid_list *roots; /* this process, if it is one, is not sampled */
    bool children;                /* their descendants too, as they come and go */
    /* Asked before each tick. If NULL, sampling ends on SIGINT, SIGTERM or the last exit. */
    bool (*keep_going)(void *context);
    void *context;
};

bool live_sample(struct run *run, const struct sampling *sampling, struct error *error);
