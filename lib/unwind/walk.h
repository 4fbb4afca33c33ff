/* The state of a walk, shared by the loop over frames and the step from each to its caller. */
#pragma once

#include "unwind/code_sites.h"
#include "unwind/unwinder.h"

struct hooks_entry {
    const char *via;
    struct unwind_hooks hooks;
    void *state;
};

struct unwinder {
    struct target *target;
    VECTOR(struct hooks_entry) runtimes;
    VECTOR(struct frame) frames;
    struct map visited; /* where this walk has switched stacks to, the only way that it can loop */
    struct code_sites sites;
};

/* One thread's walk, at one frame. */
struct walk {
    struct unwinder *unwinder;
    unsigned methods;
    uint64_t stack_top; /* zero once the walk is on no known stack */
    struct registers buffers[2];
    struct step step;
    struct frame *frame;
    struct code_site *site;
    bool sp_inexact;
    /* The outcome of a step. */
    struct code_site *caller_site;
    const char *via;
};

/* Tries the methods in turn on the current frame, and verifies what they find. */
enum step_result walk_step(struct walk *walk);
/* Asks the runtimes for the next frame that they know of, past a gap. */
bool walk_resume(struct walk *walk);
