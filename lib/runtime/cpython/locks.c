#include "runtime/cpython/locks.h"

#include "runtime/cpython/frames.h"
#include "runtime/cpython/threads.h"
#include "runtime/cpython/variables.h"
#include "runtime/native.h"

#define LOCK_GIL "gil"
#define GIL_TITLE "the GIL"
#define RLOCK_TYPE "_thread.RLock"

enum { FUTEX_ADDRESS = 0, FUTEX_TIMEOUT = 3 };
enum { VALUE_STACK_LIMIT = 64 };

static void describe_gil(struct cpython *python, const struct cpython_state *state,
                         const struct thread *thread, struct managed_thread *managed)
{
    struct cpython_heap heap = python->heap;
    const struct cpython_layout *layout = heap.layout;
    uint64_t gil = layout_has(layout->runtime.gil)
                       ? python->build.runtime + layout->runtime.gil
                       : cpython_word(heap, state->interpreter + layout->interpreter.gil_pointer);
    if (peek_unsigned(heap.memory, gil + layout->gil.locked, sizeof(int32_t)) != 1) {
        return;
    }
    uint64_t holder = cpython_word(heap, gil + layout->gil.holder);
    if (!native_waits_on_condition(thread, gil + layout->gil.condition)) {
        if (holder == state->address) {
            managed->holds = LOCK_GIL;
            managed->holds_title = GIL_TITLE;
        }
        return;
    }
    int64_t owner = cpython_tid_of_state(python, holder);
    managed->wait = (struct wait_info){.kind = LOCK_GIL,
                                       .title = GIL_TITLE,
                                       .address = gil,
                                       .owner = owner != thread->tid ? owner : 0};
}

static bool is_rlock(struct cpython_heap heap, uint64_t object)
{
    return cpython_type_derives_from(heap, cpython_type_of(heap, object), RLOCK_TYPE);
}

/*
 * Up to 3.13 a lock points to a semaphore, and nothing points back. But the frame that acquires it
 * has the lock, or a method bound to it, on its stack of values. A running frame does not store how
 * high that stack is, so every slot is tried, and only the semaphore's address proves a match.
 */
static uint64_t search_value_stack(struct cpython_heap heap, uint64_t frame, uint64_t semaphore)
{
    const struct cpython_layout *layout = heap.layout;
    uint64_t code = cpython_frame_code(heap, frame);
    struct cpython_array stack = {
        frame + layout->frame.variables + cpython_variable_count(heap, code) * CPYTHON_WORD,
        peek_unsigned(heap.memory, code + layout->code.stack_size, sizeof(int32_t))};
    for (uint64_t i = 0; i < min_u64(stack.count, VALUE_STACK_LIMIT); i++) {
        uint64_t object = cpython_item(heap, stack, i);
        if (cpython_is(heap, object, "builtin_function_or_method")) {
            object = cpython_word(heap, object + layout->inner.builtin_self);
        }
        if (object && cpython_word(heap, object + layout->rlock.lock) == semaphore) {
            return object;
        }
    }
    return 0;
}

struct rlock_search {
    struct cpython *python;
    uint64_t state, semaphore;
};

/* The address of the RLock that a thread sleeps on. The search passes over application data. */
static void find_rlock(UNUSED struct target *target, UNUSED const struct module *module,
                       void *context, struct buffer *value)
{
    const struct rlock_search *search = context;
    struct cpython_heap heap = cpython_unrecorded_heap(search->python);
    const struct cpython_layout *layout = heap.layout;
    uint64_t lock = layout_has(layout->rlock.parked_address)
                        ? cpython_word(heap, search->semaphore - layout->rlock.parked_address) -
                              layout->rlock.lock
                        : search_value_stack(heap, cpython_innermost_frame(heap, search->state),
                                             search->semaphore);
    if (is_rlock(heap, lock)) {
        fact_append_u64(value, lock);
    }
}

static void describe_rlock(struct cpython *python, const struct cpython_state *state,
                           const struct thread *thread, struct managed_thread *managed)
{
    struct rlock_search search = {python, state->address, thread->syscall_arguments[FUTEX_ADDRESS]};
    uint64_t lock = fact_read_u64(target_changing_fact_at(python->target, "cpython.rlock",
                                                          state->address, find_rlock, &search));
    if (!lock) {
        return;
    }
    int64_t owner = cpython_tid_of_ident(
        python, cpython_word(python->heap, lock + python->heap.layout->rlock.owner));
    managed->wait = (struct wait_info){.kind = "lock",
                                       .type = "RLock",
                                       .address = lock,
                                       .owner = owner != thread->tid ? owner : 0,
                                       .timed = thread->syscall_arguments[FUTEX_TIMEOUT] != 0};
}

void cpython_locks_describe(struct cpython *python, const struct cpython_state *state,
                            const struct thread *thread, struct managed_thread *managed)
{
    describe_gil(python, state, thread, managed);
    if (!managed->wait.kind && native_is_in_futex(thread)) {
        describe_rlock(python, state, thread, managed);
    }
}
