/*
 * Leaving the environment out takes more than stopping short of it. Programs copy its values onto
 * their stacks. String functions load it into vector registers, and lazy binding and signal frames
 * then spill those onto any thread's stack.
 */
#pragma once

#include "base/buffer.h"
#include "memory/mapping.h"
#include "memory/recorder.h"

/* A shorter run would be met by chance, in the numbers on a stack. */
enum { ENVIRONMENT_RUN = 5 };

/* The arguments and the environment. Zero is a valid empty value. */
struct environment {
    VECTOR(uint64_t) runs;                 /* every ENVIRONMENT_RUN bytes in a row, sorted */
    uint64_t pairs[(UINT16_MAX + 1) / 64]; /* a bit for every two, which spares most searches */
};

void environment_read(struct environment *environment, struct memory *memory, uint64_t start,
                      uint64_t end);
void environment_deinit(struct environment *environment);

/* Zeroes each such run in the block, except in a word that points into `mappings`. Appends what it
 * zeroed to `erased`, as FACT_ERASED has it. */
void environment_erase(const struct environment *environment, struct range block,
                       const struct mappings *mappings, struct encoding encoding,
                       struct buffer *erased);
