/*
 * A runtime is one table. The folder lib/runtime/NAME/ defines `const struct runtime runtime_NAME`,
 * and the build lists the folders, so nothing else names it.
 *
 * btsnap calls everything, to record what it reads; btunwind calls the hooks, and btruntime
 * `describe`. So `describe` cannot count on what the hooks left in the state. A state serves one
 * full snapshot and its deltas, and what it caches must be checked again when code can change.
 * With --rolling and in sampling only the thread at hand is stopped: read what a thread changes
 * only while walking or describing that thread.
 */
#pragma once

#include "unwind/unwinder.h"

struct describe_options {
    bool variables; /* names and values: application data */
    bool slots;
};

/* What `describe` fills in. Strings must last until the next snapshot begins. */
struct description {
    struct describe_options options;
    struct arena *arena;           /* lasts that long */
    struct managed_thread *thread; /* shared by all runtimes: set only what is known */
    /* Shared too. They are put in the order of `physical`; equal ones stay as they were added. */
    VECTOR(struct managed_frame) frames;
};

/* `physical` is at most the stack's count. The frame moves when the next one is added. */
static inline struct managed_frame *description_add(struct description *description,
                                                    size_t physical, const char *kind)
{
    VECTOR_PUSH(&description->frames,
                (struct managed_frame){.physical = physical, .site = UNKNOWN_SITE(kind)});
    return VECTOR_LAST(&description->frames);
}

struct task_reader;

struct runtime {
    const char *name;
    /* Its `describe` names frames, so a stack is not whole without btruntime. */
    bool has_managed_frames;
    /* So a mapping with a thread's sp and thread pointer in it may hold the application's data. */
    bool has_stacks_in_heap;
    /* It needs no register but those that unwinding does: no thread pointer, for one. */
    bool needs_only_stacks;
    /* Optional. The unwinder goes by these names even where the runtime is not detected. */
    const struct known_function *known_functions;
    /*
     * Optional. Whether walking or describing this thread reads what the thread may change, other
     * than the copy of its stack, so that it must still be stopped.
     */
    bool (*needs_pause)(void *state, const struct thread *thread);
    /*
     * Optional, for a runtime that needs the pause. The thread has just been walked from a copy of
     * its stack that was made some milliseconds ago: whether the result is right all the same.
     */
    bool (*trusts_late_walk)(void *state, const struct thread *thread);
    /*
     * Optional, for a runtime that a process can load more than once: the next module that holds
     * one, starting from NULL. `detect` is then called for each, with `module` already set. Every
     * instance is asked about every thread, so one that was never started must describe nothing.
     */
    const struct module *(*next_module)(struct target *target, const struct module *previous);
    /*
     * Finds the runtime and reads its layout, while the target runs. Returns the state and sets
     * `module`, or returns NULL: silently if it is absent, with a notice if it cannot be read.
     */
    void *(*detect)(struct target *target, const struct module **module);
    /* Optional. */
    void (*release)(void *state);
    /* Optional. The target has run since the last call: drop what may have changed. */
    void (*refresh)(void *state);
    /*
     * Optional, after a single snapshot's pause, when `target` runs again. If the pause found a
     * collector moving objects, waits a little for it. True if another snapshot would be better.
     */
    bool (*await_collection)(void *state, struct memory *target);
    /* Optional, at capture only. The target runs again: do what is too slow for the pause. */
    void (*finish)(void *state);
    /*
     * Optional, at capture only. The thread is stopped: read what must be seen at this instant.
     * Search its stack in `stack`, the copy that the target's memory does not have yet.
     */
    void (*observe)(void *state, const struct thread *thread, struct memory *stack);
    struct unwind_hooks unwind;
    /* Called for every thread, with its stack unwound. */
    void (*describe)(void *state, const struct thread *thread, struct description *description);
    /*
     * Optional, at capture only, after a crash and once every thread has been walked. Adds what the
     * runtime knows to `cause`, which holds what the signal and the C library say. It may read
     * through `target->unrecorded`. Strings go in the snapshot's arena; the caller cuts a message
     * to CAUSE_MESSAGE_LIMIT. `cause->kind` is NULL if the process is exiting with no signal.
     */
    void (*explain)(void *state, const struct thread *crashed, struct cause *cause);
    /* Optional, at capture only, after `finish`. See runtime/tasks.h. */
    void (*list_tasks)(void *state, struct task_reader *reader);
};

/* A `needs_pause` that always says yes. */
bool runtime_always_needs_pause(void *state, const struct thread *thread);

struct runtime_instance {
    const struct runtime *runtime;
    void *state;
};

/* The runtimes of one process. */
struct runtime_set {
    struct target *target;
    VECTOR(struct runtime_instance) instances;
    struct description description;
    VECTOR(size_t) places; /* scratch for ordering its frames */
};

/* Detects them and lists them in the snapshot. `unwinder` gets their hooks, unless it is NULL. */
void runtime_set_init(struct runtime_set *set, struct target *target, struct unwinder *unwinder);
/* The part of that which needs no memory, for an unwinder that has no runtimes. */
void runtime_add_known_functions(struct unwinder *unwinder);
/* For a second unwinder. */
void runtime_set_add_hooks(const struct runtime_set *set, struct unwinder *unwinder);
void runtime_set_deinit(struct runtime_set *set);
/* Whether unwinding may read more than stacks and modules. */
bool runtime_set_unwinds(const struct runtime_set *set);
bool runtime_set_needs_pause(const struct runtime_set *set, const struct thread *thread);
/* Whether runtime_set_trusts_late_walk can ever say yes. */
bool runtime_set_allows_late_walks(const struct runtime_set *set);
bool runtime_set_trusts_late_walk(const struct runtime_set *set, const struct thread *thread);
bool runtime_set_needs_only_stacks(const struct runtime_set *set);
bool runtime_set_has_tasks(const struct runtime_set *set);
bool runtime_set_has_stacks_in_heap(const struct runtime_set *set);
void runtime_set_refresh(struct runtime_set *set);
void runtime_set_observe(struct runtime_set *set, const struct thread *thread,
                         struct memory *stack);
bool runtime_set_await_collection(struct runtime_set *set, struct memory *target);
void runtime_set_finish(struct runtime_set *set);
void runtime_set_explain(struct runtime_set *set, const struct thread *crashed,
                         struct cause *cause);
/* Replaces `thread->managed`, allocating in `arena`. */
void runtime_set_describe(struct runtime_set *set, struct thread *thread,
                          struct describe_options options, struct arena *arena);
