/* Code objects: a function's name and file, and the line of each instruction. */
#pragma once

#include "base/map.h"
#include "runtime/cpython/objects.h"

struct cpython_code {
    uint64_t address;
    const char *name, *file;
    struct bytes lines;
    uint64_t first_traceable; /* in bytes: a frame that is before it has not started */
    uint32_t first_line;
    /* The latest look-up, which threads and recursive calls tend to repeat. */
    uint64_t known_offset;
    uint32_t known_line;
};

/* The code objects read since the target last ran. */
struct cpython_codes {
    const uint64_t *types; /* as in struct cpython_build */
    struct map known;
};

/* NULL if there is no code object at `address`. It lives in `arena`. */
struct cpython_code *cpython_code_at(struct cpython_codes *codes, struct cpython_heap heap,
                                     uint64_t address, struct arena *arena);

/* The line is zero for an instruction that has none. False if `offset` is past the bytecode. */
bool cpython_code_line(struct cpython_code *code, unsigned minor, uint64_t offset, uint32_t *line);
