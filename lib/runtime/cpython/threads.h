/*
 * Which thread states belong to which of the kernel's threads. A capture searches the lists of
 * states and keeps each answer as a fact: in sampling, the lists change between one thread and the
 * next, so their bytes would not give the same answers again.
 */
#pragma once

#include "runtime/cpython/cpython.h"

/* A thread enters few interpreters. */
enum { CPYTHON_STATES_PER_THREAD = 16 };

struct cpython_thread {
    struct cpython_state states[CPYTHON_STATES_PER_THREAD]; /* without their ids */
    size_t count;
    bool lacks_states; /* it runs the interpreter's code, and the lists are damaged */
};

void cpython_thread_find(struct cpython *python, const struct thread *thread,
                         struct cpython_thread *found);

/* The tid of the thread whose threading.get_ident() this is, or zero. */
int64_t cpython_tid_of_ident(struct cpython *python, uint64_t ident);
int64_t cpython_tid_of_state(struct cpython *python, uint64_t state);
