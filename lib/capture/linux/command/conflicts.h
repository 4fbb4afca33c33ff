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

/* For a process that has just called exec: whether it, or its leak check, will call ptrace. */
bool conflicts_with_tracing(struct conflicts *conflicts, pid_t pid);
void conflicts_deinit(struct conflicts *conflicts);
