/* Keeps each distinct stack of a snapshot's tasks once. */
#pragma once

#include "base/buffer.h"
#include "snapshot/snapshot.h"

/* Zero, with the first two set, is valid. */
struct task_stacks {
    struct task_list *tasks;
    struct arena *arena;
    struct interner keys; /* numbered as the list's stacks */
    struct buffer key;
};

/* The index of a stack with these frames. `managed` gives frames and an end; they are copied. */
uint32_t task_stacks_add(struct task_stacks *stacks, const struct frame *frames, size_t count,
                         const struct managed_thread *managed);
/* Drops the stacks that no task has, and frees the rest of `stacks`. */
void task_stacks_finish(struct task_stacks *stacks);
