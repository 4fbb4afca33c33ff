#include "deadlocks.h"

struct thread_entry {
    uint64_t tid;
    const struct thread *thread;
    size_t walk; /* which walk reached it first, from 1 */
};

static bool waits_for_owner(const struct thread *thread)
{
    return thread->managed.wait.kind && thread->managed.wait.owner != 0;
}

static struct thread_entry *owner_entry(const struct deadlocks *deadlocks,
                                        const struct thread *thread)
{
    if (!waits_for_owner(thread)) {
        return NULL;
    }
    uint64_t tid = (uint64_t)thread->managed.wait.owner;
    struct thread_entry *entries = deadlocks->by_id.items;
    size_t below = count_at_or_below(entries, deadlocks->by_id.count, sizeof(*entries), tid);
    return below > 0 && entries[below - 1].tid == tid ? &entries[below - 1] : NULL;
}

const struct thread *deadlocks_owner(const struct deadlocks *deadlocks, const struct thread *thread)
{
    const struct thread_entry *entry = owner_entry(deadlocks, thread);
    return entry ? entry->thread : NULL;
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
    deadlocks->by_id.count = 0;
    bool any_owner = false;
    for (size_t index = 0; index < snapshot->threads.count && !any_owner; index++) {
        any_owner = waits_for_owner(&snapshot->threads.items[index]);
    }
    for (size_t index = 0; index < snapshot->threads.count && any_owner; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        VECTOR_PUSH(&deadlocks->by_id, (struct thread_entry){(uint64_t)thread->tid, thread, 0});
    }
    VECTOR_SORT(&deadlocks->by_id, compare_leading_u64);

    /* A thread waits for one owner at most, so a walk that meets itself has found a new cycle. */
    for (size_t walk = 1; walk <= deadlocks->by_id.count; walk++) {
        struct thread_entry *entry = &deadlocks->by_id.items[walk - 1];
        while (entry && entry->walk == 0) {
            entry->walk = walk;
            entry = owner_entry(deadlocks, entry->thread);
        }
        if (entry && entry->walk == walk) {
            add_cycle(deadlocks, entry->thread);
        }
    }
}

void deadlocks_deinit(struct deadlocks *deadlocks)
{
    VECTOR_DEINIT(&deadlocks->cycles);
    VECTOR_DEINIT(&deadlocks->by_id);
}
