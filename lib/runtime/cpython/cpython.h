/*
 * CPython 3.8 to 3.15. _PyRuntime lists the interpreters, each of those its thread states, and each
 * state the frames that its thread runs. Those frames are off the native stack, so this runtime
 * takes no part in unwinding: it places them among the native frames afterwards.
 */
#pragma once

#include "runtime/cpython/build.h"
#include "runtime/cpython/code.h"
#include "runtime/cpython/states.h"

struct cpython {
    struct target *target;
    struct cpython_build build;
    struct cpython_heap heap;
    struct cpython_states states;
    char states_topic[sizeof("cpython.states:") + 16]; /* of the facts, with the module's address */
    struct cpython_codes codes;
    struct map threads_by_ident; /* filled when first needed, and emptied when the target runs */
    bool knows_idents;
    /* How many modules were imported at the last search for thread names; zero to search again. */
    uint64_t modules_searched;
};

/* The same memory, for searches at capture whose result is kept as a fact. */
static inline struct cpython_heap cpython_unrecorded_heap(const struct cpython *python)
{
    return (struct cpython_heap){python->target->unrecorded, &python->build.layout};
}
