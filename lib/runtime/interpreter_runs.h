/*
 * For an interpreter that marks the frame at which each call of its C loop began, and keeps no
 * address in that call's stack. A run is the frames from one mark to the next. A reader numbers the
 * runs from the innermost, and they are then paired with the native frames of the loop.
 */
#pragma once

#include "runtime/interpreter.h"

/* The run of frames that belong to another native stack, such as those that resumed a fiber. */
#define RUN_ELSEWHERE SIZE_MAX

struct runs {
    const struct stack *stack;
    struct description *description;
    size_t first_frame;   /* of the description's */
    size_t ended;         /* how many runs have had their marked frame: the current one's number */
    VECTOR(size_t) hosts; /* the native frames that call the loop, innermost first */
    bool is_cut;          /* the reader did not reach the outermost frame */
};

/* Lists the calls of `loop`, and the frames whose `detail` is `also`, unless that is zero. */
struct runs runs_begin(const struct stack *stack, struct description *description,
                       const struct interpreter_loop *loop, uint64_t also);
void runs_deinit(struct runs *runs);
/* The frame moves when the next one is added. */
struct managed_frame *runs_add(struct runs *runs, size_t run, const char *kind);
/*
 * Gives each frame its native frame. Those after the last mark were called by C alone, and go to
 * the outermost frame in `module`. False if runs and calls cannot be paired.
 */
bool runs_place(struct runs *runs, const struct module *module);

/* An exported variable. An executable that refers to a library's holds the copy that is in use. */
uint64_t interpreter_variable(struct target *target, const struct module *module, const char *name);
/* False, with the reason, for a machine that the built-in offsets were not taken on. */
bool interpreter_requires_x86_64(const struct target *target, struct error *error);
