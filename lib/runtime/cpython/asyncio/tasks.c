/* Reads one task: its name, its state and its chain of coroutines. */
#include "runtime/cpython/asyncio/asyncio.h"

#include "runtime/cpython/dicts.h"

#define KIND_ASYNCIO "asyncio"

enum { FIRST_MINOR_WITH_AWAITING_STATE = 13, RESUME_AFTER_YIELD_FROM = 2, RESUME_PLACE_MASK = 3 };

struct task_members {
    uint64_t coroutine, name, future;
};

/* False for what is no task, or has ended. */
static bool read_members(struct asyncio *asyncio, uint64_t task, struct task_members *members)
{
    struct cpython_heap heap = asyncio->heap;
    const struct cpython_layout *layout = heap.layout;
    asyncio->memory.window.size = 0; /* what an earlier task held is not checked for this one */
    const struct asyncio_type *type = asyncio_type_of(asyncio, heap, task);
    if (type->kind != ASYNCIO_TASK) {
        return false;
    }
    if (type->in_python) {
        *members = (struct task_members){cpython_attribute(heap, task, "_coro"),
                                         cpython_attribute(heap, task, "_name"),
                                         cpython_attribute(heap, task, "_fut_waiter")};
    } else {
        asyncio_hold(asyncio, task, layout->object.type, layout->task.name + CPYTHON_WORD);
        *members = (struct task_members){cpython_word(heap, task + layout->task.coroutine),
                                         cpython_word(heap, task + layout->task.name),
                                         cpython_word(heap, task + layout->task.awaited)};
    }
    return members->coroutine && members->name && asyncio_is_pending(asyncio, heap, task);
}

/* From 3.12 on, a task that was given no name holds only its number. */
static const char *read_name(struct asyncio *asyncio, uint64_t name, struct arena *arena)
{
    uint64_t number = cpython_natural_number(asyncio->heap, name);
    if (!number) {
        return cpython_string(asyncio->heap, name, arena);
    }
    asyncio->key.count = 0;
    buffer_append_string(&asyncio->key, "Task-");
    buffer_append_decimal(&asyncio->key, number);
    return arena_text(arena, asyncio->key.items, asyncio->key.count);
}

static uint64_t state_of(struct cpython_heap heap, uint64_t coroutine)
{
    return peek_unsigned(heap.memory, coroutine + heap.layout->generator.state, 1);
}

static struct cpython_position position_at(struct asyncio *asyncio, uint64_t frame,
                                           struct arena *arena)
{
    struct cpython_heap heap = asyncio->heap;
    return cpython_position_of(
        heap, cpython_code_at(&asyncio->codes, heap, cpython_frame_code(heap, frame), arena),
        frame);
}

/* Zero for a frame that is suspended in a plain `yield`. */
static uint64_t awaited_by(struct cpython_heap heap, struct cpython_position position)
{
    if (heap.layout->minor < FIRST_MINOR_WITH_AWAITING_STATE) {
        /* The next instruction is RESUME, whose argument tells. */
        uint64_t next =
            cpython_word(heap, position.frame + heap.layout->frame.instruction) + CPYTHON_CODE_UNIT;
        if ((peek_unsigned(heap.memory, next + 1, 1) & RESUME_PLACE_MASK) <
            RESUME_AFTER_YIELD_FROM) {
            return 0;
        }
    }
    /* 3.15 has an index above it, which is no object. */
    struct cpython_array slots = asyncio_slots(heap, position);
    uint64_t top = cpython_slot_object(cpython_item(heap, slots, slots.count - 1));
    return top ? top : cpython_slot_object(cpython_item(heap, slots, slots.count - 2));
}

static uint64_t follow_cython(struct asyncio *asyncio, const struct asyncio_type *type,
                              uint64_t coroutine, struct arena *arena)
{
    struct cpython_heap heap = asyncio->heap;
    uint64_t name = cpython_word(heap, coroutine + type->function);
    void **text = map_slot(&asyncio->cython_names, name);
    *text = *text ? *text : without_const(cpython_string(heap, name, arena));
    struct cpython_code *code =
        cpython_code_at(&asyncio->codes, heap, cpython_word(heap, coroutine + type->code), arena);
    VECTOR_PUSH(&asyncio->chain, (struct asyncio_link){{.code = code}, *text});
    return cpython_word(heap, coroutine + type->awaited);
}

enum chain_status { CHAIN_WHOLE, CHAIN_RUNNING, CHAIN_BROKEN };

static enum chain_status follow_chain(struct asyncio *asyncio, uint64_t object, struct arena *arena)
{
    struct cpython_heap heap = asyncio->heap;
    const struct cpython_layout *layout = heap.layout;
    struct cycle_guard guard = {0};
    asyncio->chain.count = 0;
    while (object) {
        if (cycle_guard_trips(&guard, object) || guard.steps > CPYTHON_FRAME_LIMIT) {
            return CHAIN_BROKEN;
        }
        const struct asyncio_type *type = asyncio_type_of(asyncio, heap, object);
        if (type->kind == ASYNCIO_WRAPPER) {
            object = cpython_word(heap, object + layout->inner.generator);
        } else if (type->kind == ASYNCIO_CYTHON) {
            object = follow_cython(asyncio, type, object, arena);
        } else if (type->kind != ASYNCIO_COROUTINE) {
            break;
        } else {
            asyncio_hold(asyncio, object, layout->generator.state,
                         layout->generator.frame + layout->frame.variables);
            uint64_t state = state_of(heap, object);
            struct cpython_position position =
                position_at(asyncio, object + layout->generator.frame, arena);
            /* The states that follow `running` are those of a coroutine that has ended. */
            if (!position.code || (int8_t)state > (int8_t)layout->generator.running) {
                return CHAIN_BROKEN;
            }
            VECTOR_PUSH(&asyncio->chain, (struct asyncio_link){.position = position});
            if (state == layout->generator.running) {
                return CHAIN_RUNNING;
            }
            object = state == layout->generator.awaiting ? awaited_by(heap, position) : 0;
        }
    }
    return asyncio->chain.count > 0 ? CHAIN_WHOLE : CHAIN_BROKEN;
}

static void add_link(struct asyncio *asyncio, const struct asyncio_link *link,
                     struct task_draft *draft)
{
    struct managed_frame *frame = description_add(&draft->description, 0, KIND_PYTHON);
    if (link->position.frame) {
        cpython_position_describe(asyncio->heap, link->position, &draft->description, frame);
    } else {
        frame->site.function = link->cython_function;
        frame->site.file = link->position.code ? link->position.code->file : NULL;
    }
}

static void add_links(struct asyncio *asyncio, struct task_draft *draft)
{
    for (size_t i = asyncio->chain.count; i-- > 0;) {
        add_link(asyncio, &asyncio->chain.items[i], draft);
    }
}

static void add_chain(struct asyncio *asyncio, struct task_draft *draft)
{
    asyncio->key.count = 0;
    for (size_t i = 0; i < asyncio->chain.count; i++) {
        const struct asyncio_link *link = &asyncio->chain.items[i];
        const uint64_t words[] = {(uintptr_t)link->position.code, (uint64_t)link->position.offset,
                                  (uintptr_t)link->cython_function};
        buffer_append(&asyncio->key, words, sizeof(words));
    }
    if (draft->description.options.variables ||
        !task_reader_reuse_stack(asyncio->reader, buffer_bytes(&asyncio->key))) {
        add_links(asyncio, draft);
    }
}

/* Adds the frames that the thread runs on top of the task's coroutine. False if it has left that.
 */
static bool add_running_frames(struct asyncio *asyncio, uint64_t state, uint64_t last,
                               struct task_draft *draft)
{
    struct cpython_heap heap = asyncio->heap;
    struct cycle_guard guard = {0};
    for (uint64_t frame = cpython_innermost_frame(heap, state); frame != last;
         frame = cpython_word(heap, frame + heap.layout->frame.previous)) {
        if (!frame || cycle_guard_trips(&guard, frame) || guard.steps > CPYTHON_FRAME_LIMIT) {
            return false;
        }
        uint64_t owner = peek_unsigned(heap.memory, frame + heap.layout->frame.owner, 1);
        if (owner >= CPYTHON_FIRST_SHIM_OWNER) {
            continue;
        }
        struct asyncio_link link = {.position =
                                        position_at(asyncio, frame, draft->description.arena)};
        if (!link.position.code) {
            return false;
        }
        if (owner == CPYTHON_OWNED_BY_GENERATOR || !cpython_position_is_hidden(link.position)) {
            add_link(asyncio, &link, draft);
        }
    }
    return true;
}

static enum task_status read_running(struct asyncio *asyncio, struct task_draft *draft)
{
    uint64_t frame = VECTOR_LAST(&asyncio->chain)->position.frame;
    const struct cpython_state *state = map_get(&asyncio->running, frame);
    if (!state) {
        return TASK_BUSY; /* it began after the pause, and will soon be suspended */
    }
    const struct thread *thread =
        snapshot_find_thread_by_own_id(asyncio->python->target->snapshot, (int64_t)state->id);
    draft->task.state = "running";
    draft->task.thread = thread ? thread->tid : 0;
    if (thread && asyncio_keeps_changing(asyncio, draft->task.id)) {
        return TASK_READ; /* the thread's own stack has the frames */
    }
    if (!add_running_frames(asyncio, state->address, frame, draft)) {
        return TASK_BUSY;
    }
    add_links(asyncio, draft);
    return TASK_READ;
}

static enum task_status read_task(void *state, UNUSED struct task_reader *reader, uint64_t task,
                                  struct task_draft *draft)
{
    struct asyncio *asyncio = state;
    struct cpython_heap heap = asyncio->heap;
    struct task_members members;
    if (!read_members(asyncio, task, &members)) {
        return TASK_GONE;
    }
    struct arena *arena = draft->description.arena;
    draft->task = (struct task){
        .id = task, .kind = KIND_ASYNCIO, .name = read_name(asyncio, members.name, arena)};
    enum chain_status status = follow_chain(asyncio, members.coroutine, arena);
    if (status == CHAIN_RUNNING) {
        return read_running(asyncio, draft);
    }
    if (status == CHAIN_BROKEN) {
        /* A task is pending for a moment after its coroutine has returned. */
        if (asyncio->reader->target_runs && !asyncio_keeps_changing(asyncio, task)) {
            return TASK_BUSY;
        }
        asyncio->chain.count = 0;
        draft->description.thread->end = END_BAD_MANAGED_FRAME;
    }
    add_chain(asyncio, draft);
    bool waits = asyncio_is_pending(asyncio, heap, members.future);
    draft->task.state = waits ? "waiting" : "ready";
    if (waits) {
        asyncio_describe_wait(asyncio, members.future, draft);
    }
    return TASK_READ;
}

/* Fetches the tasks together, then what they point to. */
static void announce_tasks(void *state, struct task_reader *reader, const uint64_t *handles,
                           size_t count)
{
    struct asyncio *asyncio = state;
    const struct cpython_layout *layout = asyncio->heap.layout;
    memset(asyncio->recent_pages, 0, sizeof(asyncio->recent_pages));
    const uint64_t members[] = {layout->task.awaited, layout->task.coroutine, layout->task.name};
    for (size_t i = 0; i < count; i++) {
        task_reader_announce(reader, handles[i], layout->task.name + CPYTHON_WORD);
    }
    AUTO_FREE uint64_t *objects = allocate_zeroed(count, sizeof(members));
    for (size_t i = 0; i < count * COUNT_OF(members); i++) {
        objects[i] = peek_word(&reader->memory, handles[i % count] + members[i / count]);
    }
    for (size_t i = 0; i < count * COUNT_OF(members); i++) {
        task_reader_announce(reader, objects[i], objects[i] ? CPYTHON_WORD : 0);
    }
}

/* The capture still has the pages that it read during the pause. */
static void note_running_coroutines(struct asyncio *asyncio)
{
    struct cpython_heap heap = cpython_unrecorded_heap(asyncio->python);
    const struct cpython_states *states = &asyncio->python->states;
    for (size_t i = 0; i < states->all.count; i++) {
        struct cycle_guard guard = {0};
        uint64_t frame = cpython_innermost_frame(heap, states->all.items[i].address);
        while (frame && !cycle_guard_trips(&guard, frame) && guard.steps <= CPYTHON_FRAME_LIMIT) {
            if (peek_unsigned(heap.memory, frame + heap.layout->frame.owner, 1) ==
                CPYTHON_OWNED_BY_GENERATOR) {
                *map_slot(&asyncio->running, frame) = &states->all.items[i];
            }
            frame = cpython_word(heap, frame + heap.layout->frame.previous);
        }
    }
}

/* In the order of their addresses, neighbours share pages. */
static void sort_handles(struct asyncio *asyncio)
{
    VECTOR_SORT_BY_KEY(&asyncio->handles);
    size_t kept = 0;
    for (size_t i = 0; i < asyncio->handles.count; i++) {
        if (kept == 0 || asyncio->handles.items[i] != asyncio->handles.items[kept - 1]) {
            asyncio->handles.items[kept++] = asyncio->handles.items[i];
        }
    }
    asyncio->handles.count = kept;
}

static void asyncio_deinit(struct asyncio *asyncio)
{
    map_deinit(&asyncio->codes.known);
    arena_deinit(&asyncio->arena);
    map_deinit(&asyncio->types);
    map_deinit(&asyncio->cython_names);
    map_deinit(&asyncio->running);
    map_deinit(&asyncio->attempts);
    VECTOR_DEINIT(&asyncio->handles);
    VECTOR_DEINIT(&asyncio->chain);
    buffer_deinit(&asyncio->key);
}

void asyncio_list_tasks(void *state, struct task_reader *reader)
{
    struct cpython *python = state;
    if (cpython_has_frame_objects(&python->build.layout)) {
        return;
    }
    CLEANUP(asyncio_deinit)
    struct asyncio asyncio = {
        .python = python, .reader = reader, .codes = {.types = python->build.code_types}};
    asyncio_memory_init(&asyncio);
    asyncio_find_tasks(&asyncio);
    if (asyncio.handles.count > 0) {
        sort_handles(&asyncio);
        note_running_coroutines(&asyncio);
        struct task_visitor visitor = {&asyncio, announce_tasks, .read = read_task};
        task_reader_read(reader, asyncio.handles.items, asyncio.handles.count, &visitor);
    }
}
