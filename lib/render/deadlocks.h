/* Who owns what each thread waits for, and the cycles in that. Zero is a valid empty value. */
#pragma once

#include "snapshot/snapshot.h"

struct deadlock {
    size_t first;  /* the index of its thread with the lowest id; follow the owners for the rest */
    size_t length; /* in threads */
};

struct deadlocks {
    VECTOR(struct deadlock) cycles;
    const struct snapshot *snapshot;
};

void deadlocks_find(struct deadlocks *deadlocks, const struct snapshot *snapshot);
/* The thread that holds what `thread` waits for, or NULL. */
const struct thread *deadlocks_owner(const struct deadlocks *deadlocks,
                                     const struct thread *thread);
void deadlocks_deinit(struct deadlocks *deadlocks);
