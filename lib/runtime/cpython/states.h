/*
 * The thread states of all interpreters, by thread. A thread has one for each interpreter
 * that it has entered. Listing them reads a page for each, so the list is kept while the target
 * runs, and only the entries that are used get checked.
 */
#pragma once

#include "base/vector.h"
#include "runtime/cpython/objects.h"

enum { CPYTHON_INTERPRETER_LIMIT = 4096 };

struct cpython_state {
    /* The kernel's id in the process's own pid namespace; up to 3.10, which lacks it, the
     * pthread_t. */
    uint64_t id;
    uint64_t address, interpreter;
};

struct cpython_states {
    uint64_t runtime;                 /* _PyRuntime */
    VECTOR(struct cpython_state) all; /* sorted by id, then newest interpreter first */
    uint64_t heads;                   /* a hash of where the lists began: new states go in front */
    bool fresh;                       /* listed since the target last ran */
    bool broken;                      /* a list did not end where it should */
};

struct cpython_state_range {
    const struct cpython_state *items;
    size_t count;
};

/* The one after `interpreter`, or the first when that is zero. */
uint64_t cpython_next_interpreter(struct cpython_heap heap, uint64_t runtime, uint64_t interpreter);

/* Lists them again, unless the list is fresh. */
void cpython_states_list(struct cpython_states *states, struct cpython_heap heap);
/* Valid until the next call. A stale list may lack a thread that has only just started. */
struct cpython_state_range cpython_states_of(struct cpython_states *states,
                                             struct cpython_heap heap,
                                             const struct snapshot *snapshot,
                                             const struct thread *thread);
/* The `id` that the thread's states have in the list as it is. Zero if that cannot be told. */
uint64_t cpython_states_id_of(const struct cpython_states *states, struct cpython_heap heap,
                              const struct snapshot *snapshot, const struct thread *thread);

/* Where a state holds its `id`. */
static inline uint64_t cpython_state_id_offset(const struct cpython_layout *layout)
{
    return layout_has(layout->thread.native_id) ? layout->thread.native_id : layout->thread.ident;
}
