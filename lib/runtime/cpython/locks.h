/* The locks whose owner CPython records: the GIL and threading.RLock. */
#pragma once

#include "runtime/cpython/cpython.h"

/* Sets what the thread holds and what it waits for, if it is one of those. */
void cpython_locks_describe(struct cpython *python, const struct cpython_state *state,
                            const struct thread *thread, struct managed_thread *managed);
