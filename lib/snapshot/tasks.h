/*
 * A task is a stack that needs no thread: a goroutine, a virtual thread or an asyncio task. There
 * may be millions, so btsnap stores them finished, not the memory that they were read from, and
 * equal stacks once. Only native names are left for btsym. Every snapshot lists its own tasks.
 */
#pragma once

#include "base/vector.h"
#include "snapshot/frames.h"

/* The end of a task that changed during every attempt to read it. It has no frames. */
#define END_CHANGING "changing"

enum task_flag {
    TASK_INTERNAL = 1 << 0,   /* the runtime's own, such as a worker of the garbage collector */
    TASK_AWAITS_ANY = 1 << 1, /* it goes on when one of `awaited` ends, not when all have */
    /* All tasks with this flag were as listed at one instant, so a cycle of them is a deadlock. */
    TASK_SIMULTANEOUS = 1 << 2,
    /* At that instant, the threads in its cycle were also waiting as they did during the pause. */
    TASK_THREADS_CHECKED = 1 << 3,
};

/* Application data, kept only with --vars. */
struct task_label {
    const char *key, *value;
};

/* What few tasks have. */
struct task_details {
    const uint64_t *awaited; /* ids of the tasks whose end it waits for */
    size_t awaited_count;
    const struct task_label *labels;
    size_t label_count;
};

/* Unknown strings and pointers are NULL, and unknown numbers zero. */
struct task {
    uint64_t id;                  /* the runtime's number for it, or else its address; not zero */
    const char *kind;             /* "goroutine", "virtual-thread" or "asyncio" */
    const char *name, *state;     /* in the runtime's words */
    const char *wait_reason;      /* "chan receive" */
    const struct wait_info *wait; /* what it waits for */
    const struct task_details *details;
    int64_t thread;   /* the tid of the thread that runs it, whose stack then shows its frames */
    uint64_t creator; /* the id of the task that started it */
    uint32_t stack;   /* an index into the list's stacks */
    uint32_t origin;  /* one more than the index of a stack that holds the call that started it */
    uint32_t flags;
};

/* Zero is a valid empty list. */
struct task_list {
    struct task *items; /* sorted by id */
    size_t count, capacity;
    /*
     * Each is a thread that has nothing but `stack`, `managed.frames` and their ends, so that what
     * handles a thread's frames handles these. Physical frames have no sp or fp.
     */
    struct {
        struct thread *items;
        size_t count, capacity;
    } stacks;
};

/* NULL if there is none. */
const struct task *task_list_find(const struct task_list *tasks, uint64_t id);
const struct thread *task_stack(const struct task_list *tasks, const struct task *task);
/* The call that started the task, as a stack; or NULL. */
const struct thread *task_origin(const struct task_list *tasks, const struct task *task);
/* Never NULL. */
const struct task_details *task_details(const struct task *task);

void task_list_clear(struct task_list *tasks);
void task_list_deinit(struct task_list *tasks);
