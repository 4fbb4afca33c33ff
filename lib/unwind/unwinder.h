/* Walks a thread's stack, trying each method on each frame until one knows it. */
#pragma once

#include "target/target.h"

enum unwind_method {
    METHOD_RUNTIME = 1 << 0,
    METHOD_CFI = 1 << 1,
    METHOD_COMPACT = 1 << 2,
    METHOD_SIGNAL = 1 << 3,
    METHOD_INSTRUCTIONS = 1 << 4,
    METHOD_FRAME_POINTER = 1 << 5,
    METHOD_SCAN = 1 << 6,
    METHODS_DEFAULT = METHOD_SCAN - 1,
};

struct unwind_options {
    unsigned methods;
    size_t max_frames;
};

#define UNWIND_DEFAULTS ((struct unwind_options){METHODS_DEFAULT, STACK_FRAME_LIMIT})

/* Parses a comma-separated list of method names. */
bool unwind_parse_methods(const char *list, unsigned *methods, struct error *error);

/* How a runtime takes part in the walk. Each is optional. */
struct unwind_hooks {
    /* Called before each walk. */
    void (*begin_thread)(void *state, const struct thread *thread);
    /*
     * Asked first about every frame, so declining must be cheap. For a frame of its own it sets
     * `kind`, and may set `detail` or correct `pc`. To keep the registers for describing, it points
     * `registers` at `step->callee`.
     */
    enum step_result (*step)(void *state, struct step *step, struct frame *frame);
    /*
     * Native unwinding cannot go on, or cannot start (then `callee` is empty). Sets `caller` to the
     * next frame that the runtime knows of; the walker marks the gap. Asked before any scan.
     */
    bool (*resume)(void *state, struct step *step);
    /* Asked about a return address in no known code: a JIT may have mapped it a moment ago. */
    bool (*is_code)(void *state, uint64_t address);
};

/* Functions that unwind tables cannot describe, or often do not. */
enum function_role {
    ROLE_ORDINARY,
    ROLE_ROOT,           /* nothing called it */
    ROLE_SWITCHES_STACK, /* its caller is on a stack that the tables do not lead to */
    ROLE_INJECTED,       /* a signal handler made it look called: its caller was interrupted */
};

struct known_function {
    const char *name; /* NULL ends a list */
    enum function_role role;
    const char *suffix; /* one that its symbol may have, or NULL */
};

struct unwinder;

/* Caches what it reads, so it serves one full snapshot and its deltas, and no more. */
struct unwinder *unwinder_new(struct target *target);
/* Indexes now the tables that would otherwise be indexed by the first walk, perhaps in a pause. */
void unwinder_prepare(struct unwinder *unwinder);
void unwinder_free(struct unwinder *unwinder);
void unwinder_add_hooks(struct unwinder *unwinder, const char *via,
                        const struct unwind_hooks *hooks, void *state);

void unwinder_add_known_functions(struct unwinder *unwinder, const struct known_function *list);

/* The frames are allocated in `arena`. */
struct stack unwinder_walk(struct unwinder *unwinder, const struct thread *thread,
                           struct unwind_options options, struct arena *arena);
