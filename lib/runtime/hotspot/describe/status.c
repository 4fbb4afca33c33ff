#include "runtime/hotspot/describe/status.h"

#include "runtime/hotspot/describe/class_init.h"

/* java_lang_Thread::thread_status_name in classfile/javaClasses.cpp, JDK 8 to 25. */
const char *hotspot_state_name(uint64_t bits)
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
        if ((bits & states[i].bits) == states[i].bits) {
            return states[i].name;
        }
    }
    return NULL;
}

struct java_status hotspot_status(struct hotspot *vm, uint64_t thread)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct java_object object = hotspot_root(vm, thread + layout->thread.object);
    /* During a compaction, another thread's object may lie where this one's will be. */
    uint64_t back = hotspot_get_integer(vm, object, FIELD_THREAD_NATIVE);
    if (back && back != thread) {
        object = hotspot_object(vm, 0);
    }
    struct java_object holder = hotspot_get_object(vm, object, FIELD_THREAD_HOLDER);
    struct java_status status = {
        object, object,
        hotspot_get_integer(vm, holder.address ? holder : object, FIELD_THREAD_STATUS)};
    if (status.bits && layout_has(layout->thread.virtual_object)) {
        struct java_object current = hotspot_root(vm, thread + layout->thread.virtual_object);
        status.current = hotspot_is_virtual(current) ? current : object;
    }
    return status;
}

uint64_t hotspot_describe_status(struct hotspot *vm, const struct thread *thread,
                                 const struct java_thread *java, struct arena *arena,
                                 struct managed_thread *managed)
{
    struct java_status status = hotspot_status(vm, java->address);
    struct paused_thread paused = {.address = java->address, .tid = thread->tid};
    const char *name = hotspot_get_string(vm, arena, status.object, FIELD_THREAD_NAME);
    const char *state = hotspot_state_name(status.bits);
    if (state && hotspot_is_virtual(status.current)) {
        paused.mounted.id = hotspot_get_integer(vm, status.current, FIELD_THREAD_ID);
        paused.mounted.name = hotspot_get_string(vm, arena, status.current, FIELD_THREAD_NAME);
        paused.mounted.state = state;
        state = arena_printf(arena, "%s, carrying %s", state,
                             hotspot_virtual_label(arena, paused.mounted.id, paused.mounted.name));
    }
    managed->name = name ? name : managed->name;
    managed->state = state ? state : managed->state;

    struct java_wait wait =
        hotspot_wait_of_thread(vm, arena, java->address, status.current, status.bits);
    hotspot_find_class_wait(vm, arena, thread, java, status.bits, &wait);
    managed->wait = wait.info.kind ? wait.info : managed->wait;
    if (target_is_capturing(vm->target) && !vm->target->snapshot->delta &&
        layout_has(vm->layout.thread.virtual_object)) {
        paused.wait = wait.info;
        paused.monitor = wait.monitor;
        VECTOR_PUSH(&vm->paused, paused);
    }
    return wait.monitor ? wait.object.address : 0;
}
