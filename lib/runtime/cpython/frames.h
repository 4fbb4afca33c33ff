/*
 * A thread state's Python frames, each placed in the native stack. Every entry to the interpreter
 * leaves a struct among its own local variables: a _PyCFrame in 3.11, a shim frame since. The
 * native frame whose stack holds that address hosts the Python frames that were pushed on top of
 * it.
 */
#pragma once

#include "runtime/cpython/code.h"
#include "runtime/runtime.h"

/* Appends them to the description, and sets its thread's `end` if some are missing. */
void cpython_frames_describe(struct cpython_heap heap, struct cpython_codes *codes, uint64_t state,
                             const struct stack *stack, struct description *description);

/* An address in the native stack of the thread that runs this state; zero if it runs nothing. */
uint64_t cpython_frames_anchor(struct cpython_heap heap, uint64_t state);
