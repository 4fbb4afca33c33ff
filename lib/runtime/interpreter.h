/*
 * What the readers of interpreters share. An interpreter keeps its frames in a list of its own, and
 * one call of its C loop runs one or several of them. A reader walks that list from the innermost
 * frame and adds each to a placement. At the outermost frame of each such run it says which native
 * frame runs it, in one of two ways:
 *
 * - by an address in that frame's stack, if the loop links a local variable into the list;
 * - as the next call of the loop function, which is only right if no call is missed.
 */
#pragma once

#include "runtime/runtime.h"

/* The code of the C function that runs frames. */
struct interpreter_loop {
    struct extent body;
    /* The rare paths, which GCC moves away. A stripped file has no name for them. */
    struct extent cold;
};

/* At capture only: the function around `address` by the unwind tables, or nothing. */
struct extent interpreter_function_at(struct target *target, const struct module *module,
                                      uint64_t address);
/* The function that starts at `address`, by the unwind tables. Empty if they do not cover it. */
struct interpreter_loop interpreter_loop_at(struct target *target, const struct module *module,
                                            uint64_t address);
bool interpreter_loop_runs_in(const struct interpreter_loop *loop, const struct frame *frame);

struct placement {
    const struct stack *stack;
    struct description *description;
    size_t placed;      /* how many of the description's frames have their native frame */
    size_t host;        /* the native frame of the latest run */
    size_t next_call;   /* where the search for another call of the loop starts */
    bool lacked_a_call; /* the native stack had too few calls of the loop */
};

struct placement placement_begin(const struct stack *stack, struct description *description);
/* Adds a frame to the current run. It moves when the next one is added. */
struct managed_frame *placement_add(struct placement *placement, const char *kind);
/* These end the run. Runs beyond a native stack that was cut off follow its last frame. */
void placement_at_address(struct placement *placement, uint64_t address);
void placement_at_next_call(struct placement *placement, const struct interpreter_loop *loop);
/* How many calls of the loop have no run yet. */
size_t placement_calls_left(const struct placement *placement, const struct interpreter_loop *loop);
/* Drops a run that never ended. False if there was one, or if a run found no call. */
bool placement_end(struct placement *placement);

/* Names are cut at this many characters, and values that a user asked for at the shorter limit. */
enum { INTERPRETER_NAME_LIMIT = 4096, INTERPRETER_VALUE_LIMIT = 200 };

/* A string in the target: `count` characters of 1, 2 or 4 bytes. */
struct interpreter_string {
    uint64_t address, count;
    unsigned width;
    bool is_unicode; /* each character is a code point; otherwise a byte, copied as it is */
};

/* As a C string in `arena`, or NULL. A longer one is cut and ends with "...". NUL becomes U+FFFD.
 */
const char *interpreter_name(struct memory *memory, struct interpreter_string string,
                             struct arena *arena);
/* Appends it in single quotes with C's escapes, then "..." if it was cut. False if unreadable. */
bool interpreter_quote(struct memory *memory, struct interpreter_string string, size_t limit,
                       struct buffer *text);
