/* The state of one listing of virtual threads. */
#pragma once

#include "runtime/hotspot/virtual/sets.h"
#include "runtime/hotspot/virtual/virtual_thread.h"

/* A virtual thread that was seen to wait for a lock or a monitor that somebody has. */
struct virtual_waiter {
    size_t member;
    uint64_t pending_key; /* the monitor's, if its owner had not been read yet */
};

struct virtual_listing {
    const struct hotspot *paused;
    struct heap_reader heap;
    struct thread_sets sets;
    struct lock_owners owners;
    struct virtual_reader reader;
    size_t first_task; /* in the snapshot's list */

    struct arena scratch;
    struct map unconfirmed;     /* the lock findings of this batch, by member */
    struct map waiters;         /* by id */
    struct map scope_owners;    /* those that have been put in `with_scopes` */
    VECTOR(size_t) with_scopes; /* members whose scopes have yet to be listed */
    VECTOR(uint64_t) addresses; /* scratch */
};

/*
 * The threads were read at different times, so their waits may form a cycle that never was. This
 * reads each cycle again, and marks its tasks TASK_SIMULTANEOUS only if it stands.
 */
void virtual_listing_prove_cycles(struct virtual_listing *listing);
