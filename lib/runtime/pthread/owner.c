/* From the thread id in a lock to a thread, which for a lock in shared memory may be anywhere. */
#include "runtime/pthread/pthread.h"

/* A core does not say which mappings are shared, but each of those has a file. */
static void find_privacy(struct target *target, UNUSED const struct module *module, void *context,
                         struct buffer *value)
{
    uint64_t address = *(const uint64_t *)context;
    const struct mapping *mapping = mappings_find(&target->snapshot->mappings, address);
    if (mapping && !(mapping->flags & MAPPING_SHARED) &&
        (!mapping->path || mapping->path[0] == '[' ||
         snapshot_find_module(target->snapshot, address))) {
        buffer_append_char(value, 1);
    }
}

static bool is_in_private_memory(struct target *target, uint64_t address)
{
    return target_fact_at(target, NULL, "pthread.private", address, find_privacy, &address).size >
           0;
}

/* Only a live capture has this fact, and adds it after the walk. */
static bool find_sharer(const struct futex_waiter *waiter, uint32_t id, struct wait_info *wait)
{
    if (target_is_capturing(waiter->target)) {
        return false;
    }
    struct bytes fact =
        target_fact_at(waiter->target, NULL, FACT_FUTEX_SHARERS, waiter->futex.address, NULL, NULL);
    for (struct cursor cursor = cursor_over(fact, LITTLE_ENDIAN_64); cursor_left(&cursor) > 0;) {
        uint64_t word = cursor_u64(&cursor);
        int64_t tid = (int64_t)cursor_u64(&cursor);
        int64_t pid = (int64_t)cursor_u64(&cursor);
        const char *name = cursor_string(&cursor);
        if (cursor.failed) {
            break;
        }
        if (word == id) {
            wait->owner = tid;
            wait->owner_pid = pid;
            wait->owner_name = name;
            return true;
        }
    }
    return false;
}

void pthread_set_owner(const struct futex_waiter *waiter, uint32_t id, bool may_be_self,
                       struct wait_info *wait)
{
    const struct snapshot *snapshot = waiter->target->snapshot;
    if (!waiter->futex.is_private && !is_in_private_memory(waiter->target, waiter->futex.address)) {
        /* The owner may be in another pid namespace, where its number means another thread. */
        if (!find_sharer(waiter, id, wait)) {
            wait->owner_name =
                arena_printf(waiter->arena, "thread %" PRIu32 " of a process that shares it", id);
        }
    } else {
        const struct thread *owner = snapshot_find_thread_by_own_id(snapshot, id);
        wait->owner = owner ? owner->tid : 0;
        if (!owner) {
            wait->owner_name =
                arena_printf(waiter->arena, "thread %" PRIu32 ", which is not in the snapshot", id);
        }
    }
    /* Otherwise it has just been given the lock, and is not waiting for itself. */
    if (wait->owner == waiter->thread->tid &&
        !(may_be_self && snapshot->simultaneous && !snapshot->delta)) {
        wait->owner = wait->owner_pid = 0;
        wait->owner_name = NULL;
    }
}
