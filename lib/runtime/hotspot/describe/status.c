#include "runtime/hotspot/describe/status.h"

#include "runtime/hotspot/heap/heap.h"
#include "runtime/hotspot/heap/zgc.h"
#include "runtime/hotspot/vm/method.h"
#include "runtime/hotspot/vm/threads.h"

/* The bits of a thread's status are those of JVMTI. */
enum {
    STATUS_ALIVE = 0x1,
    STATUS_TERMINATED = 0x2,
    STATUS_TIMED = 0x20,
    STATUS_SLEEPING = 0x40,
    STATUS_IN_WAIT = 0x100,
    STATUS_PARKED = 0x200,
    STATUS_BLOCKED = 0x400,
};

/* Spelt as in the VM's own thread dumps. */
static const char *state_name(uint64_t status)
{
    static const struct {
        uint64_t bits;
        const char *name;
    } states[] = {
        {STATUS_BLOCKED, "BLOCKED (on object monitor)"},
        {STATUS_SLEEPING, "TIMED_WAITING (sleeping)"},
        {STATUS_IN_WAIT | STATUS_TIMED, "TIMED_WAITING (on object monitor)"},
        {STATUS_IN_WAIT, "WAITING (on object monitor)"},
        {STATUS_PARKED | STATUS_TIMED, "TIMED_WAITING (parking)"},
        {STATUS_PARKED, "WAITING (parking)"},
        {STATUS_ALIVE, "RUNNABLE"},
        {STATUS_TERMINATED, "TERMINATED"},
    };
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if ((status & states[i].bits) == states[i].bits) {
            return states[i].name;
        }
    }
    return NULL;
}

static uint64_t status_of(struct hotspot *vm, uint64_t object)
{
    uint64_t holder = hotspot_object_field(vm, object, FIELD_THREAD_HOLDER);
    return holder ? hotspot_integer_field(vm, holder, FIELD_HOLDER_STATUS)
                  : hotspot_integer_field(vm, object, FIELD_THREAD_STATUS);
}

static const char *name_of(struct hotspot *vm, struct arena *arena, uint64_t object)
{
    return hotspot_string(vm, arena, hotspot_object_field(vm, object, FIELD_THREAD_NAME));
}

static bool is_virtual(struct hotspot *vm, uint64_t object)
{
    return hotspot_field(vm, object, FIELD_VIRTUAL_CARRIER) != 0;
}

static const char *virtual_label(struct arena *arena, uint64_t id, const char *name)
{
    return name ? arena_printf(arena, "virtual thread #%" PRIu64 " \"%s\"", id, name)
                : arena_printf(arena, "virtual thread #%" PRIu64, id);
}

static const char *label_of(struct hotspot *vm, struct arena *arena, uint64_t object)
{
    const char *name = name_of(vm, arena, object);
    return is_virtual(vm, object)
               ? virtual_label(arena, hotspot_integer_field(vm, object, FIELD_THREAD_ID), name)
               : name;
}

/* The JavaThread itself, or a lock record on its stack. */
static bool has_address(UNUSED struct hotspot *vm, const struct java_thread *thread,
                        uint64_t address)
{
    return address == thread->address ||
           (address >= thread->stack_start && address < thread->stack_end);
}

/* That of the virtual thread that it carries, or its own. */
static bool has_id(struct hotspot *vm, const struct java_thread *thread, uint64_t id)
{
    if (hotspot_word(vm, thread->address + vm->layout.thread.owner_id) == id) {
        return true;
    }
    uint64_t object = hotspot_root(vm, thread->address + vm->layout.thread.object);
    return hotspot_integer_field(vm, object, FIELD_THREAD_ID) == id;
}

static bool has_on_lock_stack(struct hotspot *vm, const struct java_thread *thread, uint64_t object)
{
    enum { CAPACITY = 8 };
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = hotspot_probe(vm);
    uint64_t stack = thread->address + layout->thread.lock_stack;
    uint64_t top = thread->address + probe_u32(&probe, stack + layout->monitor.lock_stack_top);
    uint64_t entry = stack + layout->monitor.lock_stack_base;
    for (unsigned i = 0; i < CAPACITY && entry < top; i++, entry += WORD) {
        uint64_t locked = probe_word(&probe, entry);
        if (vm->globals.zgc ? hotspot_zgc_leads_to(vm, locked, object) : locked == object) {
            return true;
        }
    }
    return false;
}

static void set_owner(struct hotspot *vm, struct arena *arena, const struct java_thread *owner,
                      struct wait_info *wait)
{
    wait->owner = hotspot_thread_tid(vm, owner);
    /* Read for every owner, since at capture it is not yet known which threads will be listed. */
    const char *name =
        name_of(vm, arena, hotspot_root(vm, owner->address + vm->layout.thread.object));
    if (!wait->owner || !snapshot_find_thread(vm->target->snapshot, wait->owner)) {
        wait->owner_name = name;
    }
}

/* It took the lock before the object had a monitor, and has not noticed. */
static const struct java_thread *find_anonymous_owner(struct hotspot *vm, uint64_t monitor,
                                                      uint64_t object)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t record = layout_has(layout->monitor.stack_locker)
                          ? hotspot_word(vm, monitor + layout->monitor.stack_locker)
                          : 0;
    const struct java_thread *thread =
        record ? hotspot_thread_search(vm, has_address, record) : NULL;
    return thread || !layout_has(layout->thread.lock_stack)
               ? thread
               : hotspot_thread_search(vm, has_on_lock_stack, object);
}

static void find_monitor_owner(struct hotspot *vm, struct arena *arena, uint64_t monitor,
                               struct wait_info *wait)
{
    enum { NO_OWNER, ANONYMOUS, DEFLATING };
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t owner = hotspot_word(vm, monitor + layout->monitor.owner);
    if (owner == NO_OWNER || owner == DEFLATING) {
        return;
    }
    const struct java_thread *thread;
    if (owner == ANONYMOUS) {
        thread = find_anonymous_owner(vm, monitor, wait->address);
    } else if (layout_has(layout->thread.owner_id)) {
        thread = hotspot_thread_search(vm, has_id, owner);
        wait->owner_name = thread ? NULL : virtual_label(arena, owner, NULL);
    } else {
        thread = hotspot_thread_search(vm, has_address, owner);
    }
    if (thread) {
        set_owner(vm, arena, thread, wait);
    }
}

static void find_lock_owner(struct hotspot *vm, struct arena *arena, struct wait_info *wait)
{
    uint64_t owner = hotspot_object_field(vm, wait->address, FIELD_LOCK_OWNER);
    if (!owner) {
        return;
    }
    uint64_t carrier = hotspot_object_field(vm, owner, FIELD_VIRTUAL_CARRIER);
    uint64_t address = hotspot_integer_field(vm, carrier ? carrier : owner, FIELD_THREAD_NATIVE);
    const struct java_thread *thread =
        address ? hotspot_thread_search(vm, has_address, address) : NULL;
    if (thread) {
        set_owner(vm, arena, thread, wait);
    } else {
        wait->owner_name = label_of(vm, arena, owner); /* unmounted, or ended without unlocking */
    }
}

static struct wait_info wait_for(struct hotspot *vm, struct arena *arena, const char *kind,
                                 uint64_t object)
{
    uint64_t class = hotspot_class_of(vm, object);
    return (struct wait_info){
        .kind = kind,
        .type = class ? hotspot_class_name(vm, arena, class) : NULL,
        .address = object,
    };
}

static void describe_wait(struct hotspot *vm, struct arena *arena, uint64_t thread, uint64_t object,
                          uint64_t status, struct wait_info *wait)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t pending = hotspot_word(vm, thread + layout->thread.pending_monitor);
    uint64_t waiting = hotspot_word(vm, thread + layout->thread.waiting_monitor);
    if (pending || waiting) {
        /* A thread that was notified is still in wait(), but needs the monitor back. */
        bool entering = pending || (status & STATUS_BLOCKED);
        uint64_t monitor = pending ? pending : waiting;
        *wait = wait_for(vm, arena, entering ? "monitor" : "notification",
                         hotspot_root(vm, monitor + layout->monitor.object));
        if (entering) {
            find_monitor_owner(vm, arena, monitor, wait);
        }
        return;
    }
    uint64_t blocker = hotspot_object_field(vm, object, FIELD_THREAD_BLOCKER);
    if (blocker && (status & STATUS_PARKED)) {
        bool is_lock = hotspot_field(vm, blocker, FIELD_LOCK_OWNER);
        *wait = wait_for(vm, arena, is_lock ? "lock" : "condition", blocker);
        find_lock_owner(vm, arena, wait);
    }
}

void hotspot_describe_status(struct hotspot *vm, uint64_t thread, struct arena *arena,
                             struct managed_thread *status)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t object = hotspot_root(vm, thread + layout->thread.object);
    uint64_t bits = status_of(vm, object);
    const char *name = name_of(vm, arena, object);
    const char *state = state_name(bits);
    uint64_t current = layout_has(layout->thread.virtual_object)
                           ? hotspot_root(vm, thread + layout->thread.virtual_object)
                           : 0;
    if (state && is_virtual(vm, current)) {
        state = arena_printf(arena, "%s, carrying %s", state, label_of(vm, arena, current));
        object = current;
    }
    status->name = name ? name : status->name;
    status->state = state ? state : status->state;
    describe_wait(vm, arena, thread, object, bits, &status->wait);
}
