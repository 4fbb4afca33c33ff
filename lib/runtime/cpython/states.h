/*
 * The thread states of all interpreters, by kernel thread id. A thread has one for each interpreter
 * that it has entered. Listing them reads a page for each, so the list is kept while the target
 * runs, and only the entries that are used get checked.
 */
#pragma once

#include "base/vector.h"
#include "runtime/cpython/objects.h"

enum { CPYTHON_INTERPRETER_LIMIT = 4096 };

struct cpython_state {
    uint64_t native_id; /* in the process's own pid namespace */
    uint64_t address, interpreter;
};

struct cpython_states {
    uint64_t runtime;                 /* _PyRuntime */
    VECTOR(struct cpython_state) all; /* sorted by id */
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
                                             struct cpython_heap heap, uint64_t native_id);
