#include "runtime/cpython/states.h"

enum { STATE_LIMIT = 256 * 1024 };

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
        uint64_t id = probe_word(&probe, address + layout->thread.native_id);
        if (probe_word(&probe, address + layout->thread.interpreter) != interpreter ||
            states->all.count == STATE_LIMIT) {
            return false;
        }
        VECTOR_PUSH(&states->all, (struct cpython_state){id, address, interpreter});
        address = probe_word(&probe, address + layout->thread.next);
    }
    return !address && !probe.failed;
}

static int compare_states(const void *left, const void *right)
{
    const struct cpython_state *first = left;
    const struct cpython_state *second = right;
    int order = compare_u64(first->native_id, second->native_id);
    return order ? order : compare_u64(first->address, second->address);
}

static void drop_repeats(struct cpython_states *states)
{
    size_t kept = 0;
    for (size_t i = 0; i < states->all.count; i++) {
        if (kept == 0 || states->all.items[i].address != states->all.items[kept - 1].address) {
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
    uint64_t interpreter = cpython_next_interpreter(heap, states->runtime, 0);
    for (unsigned i = 0; interpreter && i < CPYTHON_INTERPRETER_LIMIT; i++) {
        states->broken |= !list_interpreter(states, heap, interpreter);
        interpreter = cpython_next_interpreter(heap, states->runtime, interpreter);
    }
    VECTOR_SORT(&states->all, compare_states);
    drop_repeats(states);
    states->heads = hash_heads(heap, states->runtime);
    states->fresh = true;
}

static struct cpython_state_range find_range(const struct cpython_states *states, uint64_t id)
{
    const struct cpython_state *all = states->all.items;
    size_t end = count_at_or_below(all, states->all.count, sizeof(*all), id);
    size_t start = end;
    while (start > 0 && all[start - 1].native_id == id) {
        start--;
    }
    return all ? (struct cpython_state_range){all + start, end - start}
               : (struct cpython_state_range){0};
}

/* A freed state keeps its id, but nothing links to it. */
static bool is_still_listed(struct cpython_heap heap, const struct cpython_state *state)
{
    const struct cpython_layout *layout = heap.layout;
    cpython_touch(heap, state->address, layout->thread.native_id);
    uint64_t previous = cpython_word(heap, state->address + layout->thread.previous);
    uint64_t linked = previous ? cpython_word(heap, previous + layout->thread.next)
                               : first_state(heap, state->interpreter);
    return linked == state->address &&
           cpython_word(heap, state->address + layout->thread.native_id) == state->native_id;
}

struct cpython_state_range cpython_states_of(struct cpython_states *states,
                                             struct cpython_heap heap, uint64_t native_id)
{
    struct cpython_state_range range = find_range(states, native_id);
    /* Checked even when the list is fresh, so that a replay, where it may not be, has the bytes. */
    bool current = !states->broken && hash_heads(heap, states->runtime) == states->heads;
    for (size_t i = 0; i < range.count; i++) {
        current &= is_still_listed(heap, &range.items[i]);
    }
    if (!current) {
        cpython_states_list(states, heap);
        range = find_range(states, native_id);
    }
    return range;
}
