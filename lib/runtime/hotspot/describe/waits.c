#include "runtime/hotspot/describe/waits.h"

#include "runtime/hotspot/heap/collector.h"
#include "runtime/hotspot/vm/threads.h"

const char *hotspot_virtual_label(struct arena *arena, uint64_t id, const char *name)
{
    return name ? arena_printf(arena, "virtual thread #%" PRIu64 " \"%s\"", id, name)
                : arena_printf(arena, "virtual thread #%" PRIu64, id);
}

/* That of the virtual thread that it carries, or its own. */
static bool has_id(struct hotspot *vm, const struct java_thread *thread, uint64_t id)
{
    if (hotspot_word(vm, thread->address + vm->layout.thread.owner_id) == id) {
        return true;
    }
    struct java_object object = hotspot_root(vm, thread->address + vm->layout.thread.object);
    return hotspot_get_integer(vm, object, FIELD_THREAD_ID) == id;
}

/* runtime/lockStack.hpp, JDK 21 to 25: `_top` counts bytes from the JavaThread. */
size_t hotspot_lock_stack(struct hotspot *vm, uint64_t thread,
                          uint64_t references[LOCK_STACK_CAPACITY])
{
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = {vm->memory, .failed = !layout_has(layout->thread.lock_stack)};
    uint64_t stack = thread + layout->thread.lock_stack;
    uint64_t top = thread + probe_u32(&probe, stack + layout->monitor.lock_stack_top);
    uint64_t entry = stack + layout->monitor.lock_stack_base;
    size_t count = 0;
    for (; count < LOCK_STACK_CAPACITY && entry < top && !probe.failed; entry += WORD) {
        references[count++] = probe_word(&probe, entry);
    }
    return count;
}

static bool has_on_lock_stack(struct hotspot *vm, const struct java_thread *thread, uint64_t object)
{
    uint64_t references[LOCK_STACK_CAPACITY];
    for (size_t i = hotspot_lock_stack(vm, thread->address, references); i-- > 0;) {
        if (hotspot_refers_to(vm, references[i], object)) {
            return true;
        }
    }
    return false;
}

void hotspot_set_owner(struct hotspot *vm, struct arena *arena, const struct java_thread *owner,
                       struct wait_info *wait)
{
    wait->owner = hotspot_thread_tid(vm, owner);
    /* Read for every owner, since at capture it is not yet known which threads will be listed. */
    struct java_object object = hotspot_root(vm, owner->address + vm->layout.thread.object);
    const char *name = hotspot_get_string(vm, arena, object, FIELD_THREAD_NAME);
    if (!wait->owner || !snapshot_find_thread(vm->target->snapshot, wait->owner)) {
        wait->owner_name = name;
    }
}

static void set_unmounted_owner(struct arena *arena, uint64_t id, const char *name,
                                struct wait_info *wait)
{
    wait->owner_task = id;
    wait->owner_name = id ? hotspot_virtual_label(arena, id, name) : NULL;
}

static const struct java_thread *find_anonymous_owner(struct hotspot *vm,
                                                      const struct java_wait *wait)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t record = layout_has(layout->monitor.stack_locker)
                          ? hotspot_word(vm, wait->monitor + layout->monitor.stack_locker)
                          : 0;
    const struct java_thread *thread = record ? hotspot_thread_at(vm, record) : NULL;
    return thread || !layout_has(layout->thread.lock_stack)
               ? thread
               : hotspot_thread_search(vm, has_on_lock_stack, wait->object.address);
}

/* A capture learns it later, as it lists the virtual threads. */
static uint64_t unmounted_anonymous_owner(struct hotspot *vm, uint64_t monitor)
{
    if (target_is_capturing(vm->target)) {
        return 0;
    }
    struct cursor fact =
        cursor_over(target_fact_at(vm->target, NULL, FACT_MONITOR_OWNER, monitor, NULL, NULL),
                    LITTLE_ENDIAN_64);
    return cursor_u64(&fact);
}

static void find_monitor_owner(struct hotspot *vm, struct arena *arena, struct java_wait *wait)
{
    uint64_t owner = hotspot_word(vm, wait->monitor + vm->layout.monitor.owner);
    if (owner == OWNER_NONE || owner == OWNER_DEFLATING) {
        return;
    }
    bool is_id = layout_has(vm->layout.thread.owner_id);
    const struct java_thread *thread = owner == OWNER_ANONYMOUS ? find_anonymous_owner(vm, wait)
                                       : is_id ? hotspot_thread_search(vm, has_id, owner)
                                               : hotspot_thread_at(vm, owner);
    if (thread) {
        hotspot_set_owner(vm, arena, thread, &wait->info);
    } else if (is_id) {
        owner = owner == OWNER_ANONYMOUS ? unmounted_anonymous_owner(vm, wait->monitor) : owner;
        set_unmounted_owner(arena, owner, NULL, &wait->info);
    }
}

static void find_lock_owner(struct hotspot *vm, struct arena *arena, struct java_wait *wait)
{
    struct java_object owner = hotspot_get_object(vm, wait->object, FIELD_LOCK_OWNER);
    struct java_object carrier = hotspot_get_object(vm, owner, FIELD_VIRTUAL_CARRIER);
    uint64_t address =
        hotspot_get_integer(vm, carrier.address ? carrier : owner, FIELD_THREAD_NATIVE);
    const struct java_thread *thread = address ? hotspot_thread_at(vm, address) : NULL;
    if (thread) {
        hotspot_set_owner(vm, arena, thread, &wait->info);
        return;
    }
    const char *name = hotspot_get_string(vm, arena, owner, FIELD_THREAD_NAME);
    if (hotspot_is_virtual(owner)) {
        set_unmounted_owner(arena, hotspot_get_integer(vm, owner, FIELD_THREAD_ID), name,
                            &wait->info);
    } else {
        wait->info.owner_name = name; /* it ended without unlocking */
    }
}

static struct java_wait wait_on(struct hotspot *vm, struct arena *arena, const char *kind,
                                struct java_object object, uint64_t status)
{
    return (struct java_wait){.info = {.kind = kind,
                                       .type = hotspot_name_of_class(vm, arena, object.class),
                                       .address = object.address,
                                       .timed = status & STATUS_TIMED},
                              .object = object};
}

struct java_wait hotspot_wait_on_monitor(struct hotspot *vm, struct arena *arena, uint64_t monitor,
                                         uint64_t status)
{
    bool entering = status & STATUS_BLOCKED;
    struct java_wait wait = wait_on(vm, arena, entering ? "monitor" : "notification",
                                    hotspot_root(vm, monitor + vm->layout.monitor.object),
                                    entering ? STATUS_BLOCKED : status);
    wait.monitor = monitor;
    wait.entering = entering;
    return wait;
}

struct java_wait hotspot_wait_on_blocker(struct hotspot *vm, struct arena *arena,
                                         struct java_object thread, uint64_t status)
{
    struct java_object blocker = status & STATUS_PARKED
                                     ? hotspot_get_object(vm, thread, FIELD_THREAD_BLOCKER)
                                     : hotspot_object(vm, 0);
    if (!blocker.address) {
        return (struct java_wait){.object = blocker};
    }
    return wait_on(vm, arena, hotspot_has_field(blocker, FIELD_LOCK_OWNER) ? "lock" : "condition",
                   blocker, status);
}

struct java_wait hotspot_wait_of_thread(struct hotspot *vm, struct arena *arena, uint64_t thread,
                                        struct java_object current, uint64_t status)
{
    uint64_t pending = hotspot_word(vm, thread + vm->layout.thread.pending_monitor);
    uint64_t waiting = hotspot_word(vm, thread + vm->layout.thread.waiting_monitor);
    /* A thread that was notified is still in wait(), but is blocked: it needs the monitor back. */
    struct java_wait wait = pending   ? hotspot_wait_on_monitor(vm, arena, pending, STATUS_BLOCKED)
                            : waiting ? hotspot_wait_on_monitor(vm, arena, waiting, status)
                                      : hotspot_wait_on_blocker(vm, arena, current, status);
    if (wait.entering) {
        find_monitor_owner(vm, arena, &wait);
    } else if (!wait.monitor && hotspot_get_reference(vm, wait.object, FIELD_LOCK_OWNER)) {
        find_lock_owner(vm, arena, &wait);
    }
    return wait;
}
