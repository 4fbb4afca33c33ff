/* Programs that do not work while they are traced. A thread can have only one tracer. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/types.h>

struct conflicts {
    struct map programs; /* by file stamp: a test suite runs the same few over and over */
    struct buffer environment;
    struct notices *notices;
};

struct program_traits {
    bool calls_ptrace; /* itself, or in its leak check */
    bool is_go;
};

/* For a process that has just called exec. */
struct program_traits conflicts_examine(struct conflicts *conflicts, pid_t pid);
void conflicts_deinit(struct conflicts *conflicts);
