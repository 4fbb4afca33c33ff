/* The names that the module `threading` gives to threads. */
#pragma once

#include "runtime/cpython/states.h"
#include "target/target.h"

struct cpython_thread_names {
    struct target *target;
    const struct module *module;
    const struct cpython_layout *layout;
    uint64_t runtime;          /* _PyRuntime */
    uint64_t modules_searched; /* how many were imported at the last search; zero to search again */
};

/* At capture, finds where each interpreter keeps the names. Slow after a new import. */
void cpython_thread_names_search(struct cpython_thread_names *names);

/* NULL if the thread has none. */
const char *cpython_thread_name(struct cpython_thread_names *names,
                                const struct cpython_state *state, struct arena *arena);
