#include "runtime/cpython/states.h"

enum { STATE_LIMIT = 256 * 1024, PTHREAD_SIZE_LIMIT = 4 * KIB };

uint64_t cpython_next_interpreter(struct cpython_heap heap, uint64_t runtime, uint64_t interpreter)
{
    return cpython_word(heap, interpreter ? interpreter + heap.layout->interpreter.next
                                          : runtime + heap.layout->runtime.interpreters);
}

static uint64_t first_state(struct cpython_heap heap, uint64_t interpreter)
{
    return cpython_word(heap, interpreter + heap.layout->interpreter.threads);
}

static uint64_t hash_heads(struct cpython_heap heap, uint64_t runtime)
{
    uint64_t words[2] = {0};
    uint64_t interpreter = cpython_next_interpreter(heap, runtime, 0);
    for (unsigned i = 0; interpreter && i < CPYTHON_INTERPRETER_LIMIT; i++) {
        words[1] = first_state(heap, interpreter);
        words[0] = bytes_hash((struct bytes){(const uint8_t *)words, sizeof(words)});
        interpreter = cpython_next_interpreter(heap, runtime, interpreter);
    }
    return words[0];
}

static bool list_interpreter(struct cpython_states *states, struct cpython_heap heap,
                             uint64_t interpreter)
{
    const struct cpython_layout *layout = heap.layout;
    struct probe probe = {heap.memory, false};
    uint64_t address = probe_word(&probe, interpreter + layout->interpreter.threads);
    /* The back links would show a cycle too, but they lag while a state is added. */
    struct cycle_guard guard = {0};
    while (address && !cycle_guard_trips(&guard, address)) {
        uint64_t id = probe_word(&probe, address + cpython_state_id_offset(layout));
        if (probe_word(&probe, address + layout->thread.interpreter) != interpreter ||
            states->all.count == STATE_LIMIT) {
            return false;
        }
        VECTOR_PUSH(&states->all, (struct cpython_state){id, address, interpreter});
        address = probe_word(&probe, address + layout->thread.next);
    }
    return !address && !probe.failed;
}

/* A list with a cycle names its states several times. */
static void drop_repeats(struct cpython_states *states)
{
    CLEANUP(map_deinit) struct map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < states->all.count; i++) {
        void **slot = map_slot(&seen, states->all.items[i].address);
        if (!*slot) {
            *slot = states;
            states->all.items[kept++] = states->all.items[i];
        }
    }
    states->all.count = kept;
}

void cpython_states_list(struct cpython_states *states, struct cpython_heap heap)
{
    if (states->fresh) {
        return;
    }
    states->all.count = 0;
    states->broken = false;
    struct cycle_guard guard = {0};
    uint64_t interpreter = cpython_next_interpreter(heap, states->runtime, 0);
    for (unsigned i = 0; interpreter && i < CPYTHON_INTERPRETER_LIMIT; i++) {
        if (cycle_guard_trips(&guard, interpreter)) {
            states->broken = true;
            break;
        }
        states->broken |= !list_interpreter(states, heap, interpreter);
        interpreter = cpython_next_interpreter(heap, states->runtime, interpreter);
    }
    if (states->broken) {
        drop_repeats(states);
    }
    VECTOR_SORT_BY_KEY(&states->all);
    states->heads = hash_heads(heap, states->runtime);
    states->fresh = true;
}

static struct cpython_state_range find_range(const struct cpython_states *states, uint64_t id)
{
    const struct cpython_state *all = states->all.items;
    size_t end = count_at_or_below(all, states->all.count, sizeof(*all), id);
    size_t start = end;
    while (start > 0 && all[start - 1].id == id) {
        start--;
    }
    return all ? (struct cpython_state_range){all + start, end - start}
               : (struct cpython_state_range){0};
}

/* A freed state keeps its id, but nothing links to it. */
static bool is_still_listed(struct cpython_heap heap, const struct cpython_state *state)
{
    const struct cpython_layout *layout = heap.layout;
    uint64_t previous = cpython_word(heap, state->address + layout->thread.previous);
    uint64_t linked = previous ? cpython_word(heap, previous + layout->thread.next)
                               : first_state(heap, state->interpreter);
    return linked == state->address &&
           cpython_word(heap, state->address + cpython_state_id_offset(layout)) == state->id;
}

/* Whether no other thread's stack holds this pthread_t. */
static bool is_on_no_stack(const struct snapshot *snapshot, const struct thread *thread,
                           uint64_t pthread)
{
    const struct mapping *mapping = mappings_find(&snapshot->mappings, pthread);
    for (size_t i = 0; mapping && i < snapshot->threads.count; i++) {
        const struct thread *other = &snapshot->threads.items[i];
        if (other != thread && other->stack_top > mapping->start &&
            other->stack_top <= mapping->end) {
            return false;
        }
    }
    return true;
}

/*
 * In glibc and musl a pthread_t is the thread pointer, or lies just below it. Where that register
 * is unknown: it is at the top of the thread's stack, except for the main thread's.
 */
uint64_t cpython_states_id_of(const struct cpython_states *states, struct cpython_heap heap,
                              const struct snapshot *snapshot, const struct thread *thread)
{
    const struct cpython_state *all = states->all.items;
    if (layout_has(heap.layout->thread.native_id)) {
        return (uint64_t)thread_own_id(thread);
    }
    if (thread->thread_pointer) {
        size_t end =
            count_at_or_below(all, states->all.count, sizeof(*all), thread->thread_pointer);
        bool found = end > 0 && thread->thread_pointer - all[end - 1].id < PTHREAD_SIZE_LIMIT;
        return found ? all[end - 1].id : 0;
    }
    if (thread->tid == snapshot->pid) {
        uint64_t first = cpython_word(heap, states->runtime + heap.layout->runtime.main_thread);
        return is_on_no_stack(snapshot, thread, first) ? first : 0;
    }
    uint64_t sp = registers_get(&thread->registers, snapshot->arch->sp);
    size_t next = count_at_or_below(all, states->all.count, sizeof(*all), sp);
    return next < states->all.count && all[next].id <= thread->stack_top ? all[next].id : 0;
}

struct cpython_state_range cpython_states_of(struct cpython_states *states,
                                             struct cpython_heap heap,
                                             const struct snapshot *snapshot,
                                             const struct thread *thread)
{
    struct cpython_state_range range =
        find_range(states, cpython_states_id_of(states, heap, snapshot, thread));
    if (states->fresh) {
        return range;
    }
    bool current = !states->broken && hash_heads(heap, states->runtime) == states->heads;
    for (size_t i = 0; i < range.count; i++) {
        current &= is_still_listed(heap, &range.items[i]);
    }
    if (!current) {
        cpython_states_list(states, heap);
        range = find_range(states, cpython_states_id_of(states, heap, snapshot, thread));
    }
    return range;
}
