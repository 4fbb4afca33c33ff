#include "runtime/cpython/cpython.h"

#include "runtime/cpython/asyncio/asyncio.h"
#include "runtime/cpython/frames.h"
#include "runtime/cpython/locks.h"
#include "runtime/cpython/thread_names.h"
#include "runtime/cpython/threads.h"
#include "runtime/native.h"

#include <stdio.h>

/* For so few, listing the states is quick, and a pause of all threads reads their pages anyway. */
enum { FEW_THREADS = 256 };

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
    snprintf(python->states_topic, sizeof(python->states_topic), "cpython.states:%" PRIx64,
             (*module)->start);
    /* Long searches are made ahead of the pause. */
    cpython_thread_names_search(python);
    if (target_is_capturing(target) && target->snapshot->threads.count > FEW_THREADS) {
        cpython_states_list(&python->states, cpython_unrecorded_heap(python));
    }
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

static void describe(void *opaque, const struct thread *thread, struct description *description)
{
    struct cpython *python = opaque;
    struct cpython_thread found;
    cpython_thread_find(python, thread, &found);
    bool whole = !found.lacks_states;
    struct placement placement = placement_begin(&thread->stack, description);
    for (size_t i = 0; i < found.count; i++) {
        const struct cpython_state *state = &found.states[i];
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
    .list_tasks = asyncio_list_tasks,
};
