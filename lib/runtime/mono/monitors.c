/*
 * The `lock` that a thread waits to enter. The runtime keeps no note of it, but the thread sleeps
 * on the monitor's condition variable, and its native frames hold the address of the object.
 */
#include "runtime/mono/mono.h"
#include "runtime/native.h"

/* LockWord and MonoThreadsSync (metadata/monitor.h, 6.8 and 6.12) */
enum { OBJECT_LOCK_WORD = 8, LOCK_IS_INFLATED = 1 << 1, LOCK_TAGS = 3 };
enum { MONITOR_OWNER = 0, MONITOR_CONDITION = 40 };
enum { SEARCH_LIMIT = 4 * KIB };

/* The monitor of this object if the thread sleeps on its condition variable, or zero. */
static uint64_t monitor_with(struct memory *memory, uint64_t object, const struct thread *thread)
{
    uint64_t lock_word =
        object != 0 && object % WORD == 0 ? peek_word(memory, object + OBJECT_LOCK_WORD) : 0;
    uint64_t monitor = lock_word & ~(uint64_t)LOCK_TAGS;
    bool waits = (lock_word & LOCK_IS_INFLATED) &&
                 native_waits_on_condition(thread, peek_word(memory, monitor + MONITOR_CONDITION));
    return waits ? monitor : 0;
}

void mono_describe_monitor(struct mono *mono, const struct thread *thread, uint64_t stack_end,
                           struct description *description)
{
    if (!native_is_in_futex(thread)) {
        return;
    }
    /* Only the match is recorded: the other words may lead to application data. */
    struct memory *memory = mono->target->memory;
    struct memory *searched = target_is_capturing(mono->target) ? mono->target->unrecorded : memory;
    uint64_t sp = thread->stack.frames[0].sp;
    for (uint64_t offset = 0; offset < min_u64(stack_end - sp, SEARCH_LIMIT); offset += WORD) {
        uint64_t object = peek_word(memory, sp + offset);
        if (monitor_with(searched, object, thread) != 0) {
            uint64_t monitor = monitor_with(memory, object, thread);
            uint64_t owner = peek_unsigned(memory, monitor + MONITOR_OWNER, sizeof(uint16_t));
            struct namer namer = {.arena = description->arena, .budget = NAMER_BUDGET};
            const char *type = type_of_object(&namer, &mono->memory, object).name;
            description->thread->wait = (struct wait_info){
                .kind = "monitor",
                .type = namer.failed ? NULL : type,
                .address = object,
                .owner = mono_thread_numbered(mono, (uint32_t)owner),
            };
            return;
        }
    }
}
