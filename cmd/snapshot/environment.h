/*
 * Leaving the environment out takes more than stopping short of it. String functions load it into
 * vector registers, and lazy binding and signal frames then spill those onto any thread's stack.
 */
#pragma once

#include "memory/recorder.h"

/* Every run of eight bytes in the arguments and the environment. Zero is a valid empty value. */
struct environment {
    struct map words;
};

void environment_read(struct environment *environment, struct memory *memory, uint64_t start,
                      uint64_t end);
void environment_deinit(struct environment *environment);

/* Zeroes each aligned word of the blocks that is such a run. No address or count can be one. */
void environment_erase(const struct environment *environment, const struct range_list *blocks);
