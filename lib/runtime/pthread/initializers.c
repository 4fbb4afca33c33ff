/*
 * pthread_once and the guards of C++'s static variables. Neither records an owner, so that is
 * found on the stacks: it is the one thread that has called out of the code that the others wait
 * in.
 */
#include "runtime/pthread/pthread.h"

enum {
    /* nptl/pthread_once.c: the low bits of the control word; the rest counts forks. */
    ONCE_STATE_MASK = 3,
    ONCE_IN_PROGRESS = 1,
    /* libsupc++/guard.cc: the second byte is set while it runs, and the third by a waiter. */
    GUARD_AWAITED = 0x00010100,
    /* How far the call of the initializer lies from the wait, and the size of pthread_once's frame.
     */
    CODE_DISTANCE = 512,
    FRAME_SIZE_LIMIT = 512,
};

/* A frame of the owner returns into [start, end), and holds `argument` unless that is zero. */
struct owner_sign {
    uint64_t start, end, argument;
};

static bool frame_holds(struct memory *memory, const struct frame *frame, uint64_t value)
{
    uint64_t size = min_u64(frame[1].sp - frame[0].sp, FRAME_SIZE_LIMIT);
    for (uint64_t offset = 0; offset < size; offset += memory->encoding.word_size) {
        uint64_t word;
        if (memory_read_word(memory, frame->sp + offset, &word) && word == value) {
            return true;
        }
    }
    return false;
}

static bool shows_sign(const struct futex_waiter *waiter, const struct stack *stack,
                       uint64_t own_pc, struct owner_sign sign)
{
    for (size_t i = 1; i + 1 < stack->count; i++) {
        uint64_t pc = stack->frames[i].pc;
        if (pc != own_pc && sign.start <= pc && pc < sign.end &&
            (!sign.argument ||
             frame_holds(waiter->target->memory, &stack->frames[i], sign.argument))) {
            return true;
        }
    }
    return false;
}

/* It reads only stacks, which a capture keeps anyway, and which it has not all walked yet. */
static int64_t find_owner(const struct futex_waiter *waiter, uint64_t own_pc,
                          struct owner_sign sign)
{
    struct pthread_state *state = waiter->state;
    struct snapshot *snapshot = waiter->target->snapshot;
    if (target_is_capturing(waiter->target)) {
        return 0;
    }
    if (state->initializers_sequence != snapshot->sequence) {
        map_clear(&state->initializers);
        state->initializers_sequence = snapshot->sequence;
    }
    void **slot = map_slot(&state->initializers, waiter->futex.address ^ own_pc << 16);
    if (!*slot) {
        int64_t *owner = ARENA_NEW(&snapshot->arena, int64_t, 1);
        size_t count = 0;
        for (size_t i = 0; i < snapshot->threads.count; i++) {
            const struct thread *thread = &snapshot->threads.items[i];
            if (shows_sign(waiter, &thread->stack, own_pc, sign)) {
                *owner = ++count == 1 ? thread->tid : 0;
            }
        }
        *slot = owner;
    }
    return *(const int64_t *)*slot;
}

struct wait_info pthread_describe_once(const struct futex_waiter *waiter)
{
    struct futex_wait futex = waiter->futex;
    if (futex.command != COMMAND_WAIT || !futex.is_private || futex.timed ||
        (futex.expected & ONCE_STATE_MASK) != ONCE_IN_PROGRESS) {
        return (struct wait_info){0};
    }
    /* The function that waits is not exported, so in a shared glibc it has no name. */
    struct library_frames frames = pthread_library_frames(waiter);
    bool is_named = library_frames_find(&frames, "pthread_once");
    if (!(is_named || (frames.is_c_library && !frames.names[0])) ||
        !futex_is_unchanged(waiter->target->memory, waiter->futex)) {
        return (struct wait_info){0};
    }
    /* The owner's frame holds the control word's address, to reset it if the thread is cancelled.
     */
    uint64_t pc = waiter->thread->stack.frames[frames.first].pc;
    int64_t owner = find_owner(
        waiter, pc, (struct owner_sign){pc - CODE_DISTANCE, pc + CODE_DISTANCE, futex.address});
    /* A capture does not look for the owner, but has to look up the word's name. */
    bool is_once = is_named || owner || target_is_capturing(waiter->target);
    return (struct wait_info){
        .kind = is_once ? "once" : NULL, .address = futex.address, .owner = owner};
}

static bool function_at(const struct futex_waiter *waiter, size_t index, struct function *function)
{
    uint64_t address = frame_lookup_address(&waiter->thread->stack.frames[index]);
    const struct module *module = snapshot_find_module(waiter->target->snapshot, address);
    return module && target_function_at(waiter->target, module, address, function);
}

struct wait_info pthread_describe_static(const struct futex_waiter *waiter)
{
    enum { GUARD_DEPTH_LIMIT = 3 };
    const struct stack *stack = &waiter->thread->stack;
    if (waiter->futex.command != COMMAND_WAIT || waiter->futex.expected != GUARD_AWAITED ||
        !futex_is_unchanged(waiter->target->memory, waiter->futex)) {
        return (struct wait_info){0};
    }
    for (size_t i = 0; i < GUARD_DEPTH_LIMIT && i + 1 < stack->count; i++) {
        struct function function;
        if (!function_at(waiter, i, &function) || !function.name ||
            strcmp(function.name, "__cxa_guard_acquire") != 0) {
            continue;
        }
        /* The initializer's code follows the call that the others wait in. */
        struct wait_info wait = {.kind = "static-init", .address = waiter->futex.address};
        uint64_t pc = stack->frames[i + 1].pc;
        if (function_at(waiter, i + 1, &function)) {
            uint64_t end = min_u64(function.end, pc + CODE_DISTANCE);
            wait.owner = find_owner(waiter, pc, (struct owner_sign){pc, end, 0});
        }
        return wait;
    }
    return (struct wait_info){0};
}
