/* The names that the module `threading` gives to threads. */
#pragma once

#include "runtime/cpython/cpython.h"

/* At capture, finds where each interpreter keeps the names. Slow after a new import. */
void cpython_thread_names_search(struct cpython *python);

/* NULL if the thread has none. */
const char *cpython_thread_name(struct cpython *python, const struct cpython_state *state,
                                const struct thread *thread, struct arena *arena);
