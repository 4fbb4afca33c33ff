/* A frame's slots: its arguments and locals, then its stack of values. */
#pragma once

#include "runtime/cpython/objects.h"

/* How many slots of a frame of this code object are variables. */
uint64_t cpython_variable_count(struct cpython_heap heap, uint64_t code);

/* Gives `managed` the variables that are bound, in the order of the code object. */
void cpython_variables_describe(struct cpython_heap heap, uint64_t frame, uint64_t code,
                                struct managed_frame *managed, struct arena *arena);
