#include "render/deadlocks.h"

const struct thread *deadlocks_owner(const struct deadlocks *deadlocks, const struct thread *thread)
{
    const struct wait_info *wait = &thread->managed.wait;
    return wait->kind && wait->owner != 0 ? snapshot_find_thread(deadlocks->snapshot, wait->owner)
                                          : NULL;
}

static void add_cycle(struct deadlocks *deadlocks, const struct thread *member)
{
    const struct thread *lowest = member;
    size_t length = 1;
    for (const struct thread *next = deadlocks_owner(deadlocks, member); next && next != member;
         next = deadlocks_owner(deadlocks, next)) {
        lowest = next->tid < lowest->tid ? next : lowest;
        length++;
    }
    VECTOR_PUSH(&deadlocks->cycles,
                (struct deadlock){(size_t)(lowest - deadlocks->snapshot->threads.items), length});
}

void deadlocks_find(struct deadlocks *deadlocks, const struct snapshot *snapshot)
{
    deadlocks->snapshot = snapshot;
    deadlocks->cycles.count = 0;
    const struct thread *threads = snapshot->threads.items;
    /* For each thread, the first walk that reached it. Walks count from 1. */
    AUTO_FREE size_t *reached_by = NULL;
    /* A thread waits for one owner at most, so a walk that meets itself has found a new cycle. */
    for (size_t walk = 1; walk <= snapshot->threads.count; walk++) {
        const struct thread *thread = deadlocks_owner(deadlocks, &threads[walk - 1]);
        if (thread && !reached_by) {
            reached_by = allocate_zeroed(snapshot->threads.count, sizeof(*reached_by));
        }
        while (thread && reached_by[thread - threads] == 0) {
            reached_by[thread - threads] = walk;
            thread = deadlocks_owner(deadlocks, thread);
        }
        if (thread && reached_by[thread - threads] == walk) {
            add_cycle(deadlocks, thread);
        }
    }
}

void deadlocks_deinit(struct deadlocks *deadlocks)
{
    VECTOR_DEINIT(&deadlocks->cycles);
}
