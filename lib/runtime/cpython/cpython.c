#include "runtime/cpython/cpython.h"

#include "runtime/cpython/frames.h"
#include "runtime/cpython/locks.h"
#include "runtime/cpython/thread_names.h"
#include "runtime/native.h"

/* A thread enters few interpreters. */
enum { STATES_PER_THREAD_LIMIT = 64 };

static void *detect(struct target *target, const struct module **module)
{
    struct cpython *python = allocate_zeroed(1, sizeof(*python));
    struct error error;
    if (!cpython_build_read(&python->build, target, *module, &error)) {
        native_frames_only(target, "Python", *module, error.message);
        free(python);
        return NULL;
    }
    python->target = target;
    python->heap = (struct cpython_heap){target->memory, &python->build.layout};
    python->states.runtime = python->build.runtime;
    python->codes.types = python->build.code_types;
    /* Both searches are long, so they are made ahead of the pause. */
    cpython_thread_names_search(python);
    cpython_states_list(&python->states, python->heap);
    return python;
}

static void release(void *state)
{
    struct cpython *python = state;
    VECTOR_DEINIT(&python->states.all);
    map_deinit(&python->codes.known);
    map_deinit(&python->threads_by_ident);
    free(python);
}

static void refresh(void *state)
{
    struct cpython *python = state;
    python->states.fresh = false;
    python->knows_idents = false;
    map_clear(&python->codes.known);
    map_clear(&python->threads_by_ident);
}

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
static struct cpython_state_range search_states(struct cpython *python, const struct thread *thread)
{
    struct cpython_states *states = &python->states;
    cpython_states_list(states, python->heap);
    struct cpython_state_range range =
        cpython_states_of(states, python->heap, python->target->snapshot, thread);
    bool has_anchors = !cpython_has_frame_objects(python->heap.layout);
    for (size_t i = 0; has_anchors && range.count == 0 && i < states->all.count; i++) {
        if (stack_holds(thread,
                        cpython_frames_anchor(python->heap, states->all.items[i].address))) {
            range = (struct cpython_state_range){&states->all.items[i], 1};
        }
    }
    return range;
}

/* Copies the states, since reading a lock's owner may list them anew. False if some are missing. */
static bool find_states(struct cpython *python, const struct thread *thread,
                        struct cpython_state found[STATES_PER_THREAD_LIMIT], size_t *count)
{
    struct cpython_state_range range =
        cpython_states_of(&python->states, python->heap, python->target->snapshot, thread);
    bool searched = range.count == 0 && is_in_interpreter(python, &thread->stack);
    if (searched) {
        range = search_states(python, thread);
    }
    *count = min_u64(range.count, STATES_PER_THREAD_LIMIT);
    for (size_t i = 0; i < *count; i++) {
        found[i] = range.items[i];
    }
    return !(searched && range.count == 0 && python->states.broken);
}

static void describe(void *opaque, const struct thread *thread, struct description *description)
{
    struct cpython *python = opaque;
    struct cpython_state states[STATES_PER_THREAD_LIMIT];
    size_t count;
    bool whole = find_states(python, thread, states, &count);
    struct placement placement = placement_begin(&thread->stack, description);
    for (const struct cpython_state *state = states; state < states + count; state++) {
        whole &= cpython_has_frame_objects(python->heap.layout)
                     ? cpython_frame_objects_describe(python, state->address, &placement)
                     : cpython_frames_describe(python, state->address, &placement);
        whole &= placement_end(&placement);
        if (!description->thread->name) {
            description->thread->name =
                cpython_thread_name(python, state, thread, description->arena);
        }
        cpython_locks_describe(python, state, thread, description->thread);
    }
    if (!whole) {
        description->thread->end = END_BAD_MANAGED_FRAME;
    }
}

const struct runtime runtime_cpython = {
    .name = "cpython",
    .has_managed_frames = true,
    .needs_pause = runtime_always_needs_pause,
    .next_module = cpython_next_module,
    .detect = detect,
    .release = release,
    .refresh = refresh,
    .describe = describe,
};
