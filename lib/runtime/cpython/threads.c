#include "runtime/cpython/threads.h"

#include "runtime/cpython/frames.h"

static bool is_in_interpreter(const struct cpython *python, const struct stack *stack)
{
    const struct module *module = python->build.module;
    for (size_t i = 0; i < stack->count; i++) {
        if (stack->frames[i].pc >= module->start && stack->frames[i].pc < module->end) {
            return true;
        }
    }
    return false;
}

static bool stack_holds(const struct thread *thread, uint64_t address)
{
    const struct stack *stack = &thread->stack;
    return stack->count > 0 && address >= stack->frames[0].sp && address < thread->stack_top;
}

/*
 * For a thread that no state names: it has just started, it was forked behind Python's back, or a
 * debugger wrote its core from outside its pid namespace.
 */
static struct cpython_state_range search_states(struct cpython *python, struct cpython_heap heap,
                                                const struct thread *thread)
{
    struct cpython_states *states = &python->states;
    cpython_states_list(states, heap);
    struct cpython_state_range range =
        cpython_states_of(states, heap, python->target->snapshot, thread);
    bool has_anchors = !cpython_has_frame_objects(heap.layout);
    for (size_t i = 0; has_anchors && range.count == 0 && i < states->all.count; i++) {
        if (stack_holds(thread, cpython_frames_anchor(heap, states->all.items[i].address))) {
            range = (struct cpython_state_range){&states->all.items[i], 1};
        }
    }
    return range;
}

static void search_thread(struct cpython *python, struct cpython_heap heap,
                          const struct thread *thread, struct cpython_thread *found)
{
    struct cpython_state_range range =
        cpython_states_of(&python->states, heap, python->target->snapshot, thread);
    if (range.count == 0 && is_in_interpreter(python, &thread->stack)) {
        range = search_states(python, heap, thread);
        found->lacks_states = range.count == 0 && python->states.broken;
    }
    for (size_t i = 0; i < range.count && found->count < CPYTHON_STATES_PER_THREAD; i++) {
        /* Up to 3.11 a new thread's state has its parent's id until the thread starts. */
        bool is_last_resort = found->count == 0 && i + 1 == range.count;
        if (is_last_resort || cpython_innermost_frame(heap, range.items[i].address)) {
            found->states[found->count++] = range.items[i];
        }
    }
}

struct thread_search {
    struct cpython *python;
    const struct thread *thread;
};

/* A byte for `lacks_states`, then the address of each state and of its interpreter. */
static void find_thread(UNUSED struct target *target, UNUSED const struct module *module,
                        void *context, struct buffer *value)
{
    const struct thread_search *search = context;
    struct cpython_thread found = {.count = 0};
    search_thread(search->python, cpython_unrecorded_heap(search->python), search->thread, &found);
    buffer_append_char(value, (char)found.lacks_states);
    for (size_t i = 0; i < found.count; i++) {
        fact_append_u64(value, found.states[i].address);
        fact_append_u64(value, found.states[i].interpreter);
    }
}

void cpython_thread_find(struct cpython *python, const struct thread *thread,
                         struct cpython_thread *found)
{
    struct thread_search search = {python, thread};
    struct cursor fact =
        cursor_over(target_changing_fact_at(python->target, python->states_topic,
                                            (uint64_t)thread->tid, find_thread, &search),
                    LITTLE_ENDIAN_64);
    found->count = 0;
    found->lacks_states = false;
    if (!cursor_more(&fact)) {
        search_thread(python, python->heap, thread, found); /* an older stream holds the lists */
        return;
    }
    found->lacks_states = cursor_u8(&fact);
    for (; cursor_more(&fact) && found->count < CPYTHON_STATES_PER_THREAD; found->count++) {
        found->states[found->count].address = cursor_u64(&fact);
        found->states[found->count].interpreter = cursor_u64(&fact);
    }
}

static void map_idents(struct cpython *python)
{
    struct snapshot *snapshot = python->target->snapshot;
    struct cpython_heap heap = cpython_unrecorded_heap(python);
    bool has_ids = layout_has(heap.layout->thread.native_id);
    cpython_states_list(&python->states, heap);
    for (size_t i = 0; has_ids && i < python->states.all.count; i++) {
        const struct cpython_state *state = &python->states.all.items[i];
        uint64_t ident = cpython_word(heap, state->address + heap.layout->thread.ident);
        *map_slot(&python->threads_by_ident, ident) =
            snapshot_find_thread_by_own_id(snapshot, (int64_t)state->id);
    }
    for (size_t i = 0; !has_ids && i < snapshot->threads.count; i++) {
        struct thread *thread = &snapshot->threads.items[i];
        uint64_t ident = cpython_states_id_of(&python->states, heap, snapshot, thread);
        *map_slot(&python->threads_by_ident, ident) = thread;
    }
    python->knows_idents = true;
}

struct ident_search {
    struct cpython *python;
    uint64_t ident;
};

static void find_tid(UNUSED struct target *target, UNUSED const struct module *module,
                     void *context, struct buffer *value)
{
    const struct ident_search *search = context;
    if (!search->python->knows_idents) {
        map_idents(search->python);
    }
    const struct thread *thread = map_get(&search->python->threads_by_ident, search->ident);
    if (thread && search->ident) {
        fact_append_u64(value, (uint64_t)thread->tid);
    }
}

int64_t cpython_tid_of_ident(struct cpython *python, uint64_t ident)
{
    struct ident_search search = {python, ident};
    return (int64_t)fact_read_u64(
        target_changing_fact_at(python->target, "cpython.ident", ident, find_tid, &search));
}

int64_t cpython_tid_of_state(struct cpython *python, uint64_t state)
{
    const struct cpython_layout *layout = python->heap.layout;
    uint64_t id = cpython_word(python->heap, state + cpython_state_id_offset(layout));
    if (!layout_has(layout->thread.native_id)) {
        return cpython_tid_of_ident(python, id);
    }
    const struct thread *thread =
        snapshot_find_thread_by_own_id(python->target->snapshot, (int64_t)id);
    return thread ? thread->tid : 0;
}
