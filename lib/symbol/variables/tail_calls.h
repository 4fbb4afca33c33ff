/*
 * A call site says which function it called. If the frame inside it is of another, tail calls led
 * from the one to the other. Those that lie on every possible path must have been made.
 */
#pragma once

#include "symbol/variables/frames.h"

/* Fills `all` with `physical` and the tail calls between, outermost first, and sets `call`. */
void tail_calls_restore(struct variable_reader *reader, const struct variable_frames *physical,
                        struct variable_frames *all);
