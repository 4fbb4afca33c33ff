#include "runtime/tasks.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtime/task_stacks.h"

enum {
    /* Both copies of a batch's pages should fit the processor's cache. */
    BATCH_SIZE = 128,
    LISTING_CACHE_LIMIT = 8 * MIB,
    /* A smaller batch is read sooner, so a moving collector is less likely to spoil it again. */
    RETRY_BATCH_SIZE = 16,
    ATTEMPTS = 32,
    /*
     * Each attempt that gains nothing halves that size and doubles the wait: 32 ms in all, three of
     * Go's time slices.
     */
    WAITS = 10,
    FIRST_WAIT = NANOSECONDS_PER_MILLISECOND / 32,
    CYCLE_CANDIDATE_LIMIT = 16 * 1024,
};

#define NO_STACK UINT32_MAX

/* Bytes that a task was read from. They lie within one page. */
struct used_range {
    uint64_t address;
    const uint8_t *data;
    size_t size;
};

/* A task that has been read once, and waits to be checked. */
struct reading {
    uint64_t handle;
    struct task task;
    enum task_status status;
    size_t ranges_end;
};

struct handle_list {
    uint64_t *items;
    size_t count, capacity;
};

/* A task that waits for another. */
struct waiter {
    uint64_t handle;
    size_t index;
};

struct task_reader_state {
    struct task_list *tasks;
    struct page_cache first, second, constants;
    bool in_batch, in_task;
    VECTOR(struct used_range) ranges;
    VECTOR(struct reading) readings;
    VECTOR(struct waiter) waiters;

    struct task_draft draft;
    struct managed_thread managed; /* the draft's */
    struct task_stacks stacks;
    struct interner stack_keys;
    VECTOR(uint32_t) stack_of_key;
    uint32_t draft_key; /* NO_STACK if the draft gave none */
};

static enum memory_status read_noted(struct memory *memory, uint64_t address, void *buffer,
                                     size_t size)
{
    struct task_reader_state *state = CONTAINER_OF(memory, struct task_reader, memory)->state;
    if (!state->in_batch && state->first.announced.count == 0 &&
        page_cache_size(&state->first) > LISTING_CACHE_LIMIT) {
        page_cache_clear(&state->first);
    }
    for (size_t done = 0; done < size;) {
        const uint8_t *page = page_cache_page(&state->first, address + done);
        if (!page) {
            return memory_fetch(state->first.source, address, buffer, size);
        }
        struct used_range range = {address + done, page + (address + done) % MEMORY_PAGE_SIZE,
                                   memory_left_in_page(address + done, size - done)};
        memcpy((uint8_t *)buffer + done, range.data, range.size);
        if (state->in_task) {
            VECTOR_PUSH(&state->ranges, range);
        }
        done += range.size;
    }
    return MEMORY_OK;
}

void task_reader_announce(struct task_reader *reader, uint64_t address, uint64_t size)
{
    page_cache_announce(&reader->state->first, address, size);
}

void task_reader_refresh(struct task_reader *reader)
{
    page_cache_clear(&reader->state->first);
}

bool task_reader_reuse_stack(struct task_reader *reader, struct bytes key)
{
    struct task_reader_state *state = reader->state;
    state->draft_key = interner_add(&state->stack_keys, key);
    if (state->draft_key == state->stack_of_key.count) {
        VECTOR_PUSH(&state->stack_of_key, NO_STACK);
    }
    return state->stack_of_key.items[state->draft_key] != NO_STACK;
}

uint32_t task_reader_origin(struct task_reader *reader, const struct frame *call)
{
    return task_stacks_add(&reader->state->stacks, call, 1, &(struct managed_thread){0}) + 1;
}

static uint32_t stack_of_draft(struct task_reader_state *state)
{
    uint32_t unkeyed = NO_STACK;
    uint32_t *stack =
        state->draft_key == NO_STACK ? &unkeyed : &state->stack_of_key.items[state->draft_key];
    if (*stack == NO_STACK) {
        state->managed.frames = state->draft.description.frames.items;
        state->managed.count = state->draft.description.frames.count;
        *stack = task_stacks_add(&state->stacks, state->draft.frames.items,
                                 state->draft.frames.count, &state->managed);
    }
    return *stack;
}

static struct task finish_draft(struct task_reader_state *state)
{
    const struct task_draft *draft = &state->draft;
    struct arena *arena = draft->description.arena;
    struct task task = draft->task;
    task.stack = stack_of_draft(state);
    if (state->managed.wait.kind) {
        task.wait = arena_copy(arena, &state->managed.wait, sizeof(*task.wait));
    }
    if (draft->awaited.count > 0 || draft->labels.count > 0) {
        struct task_details details = {
            arena_copy(arena, draft->awaited.items, draft->awaited.count * sizeof(uint64_t)),
            draft->awaited.count,
            arena_copy(arena, draft->labels.items, draft->labels.count * sizeof(struct task_label)),
            draft->labels.count};
        task.details = arena_copy(arena, &details, sizeof(details));
    }
    return task;
}

static void read_one(struct task_reader *reader, uint64_t handle,
                     const struct task_visitor *visitor)
{
    struct task_reader_state *state = reader->state;
    struct task_draft *draft = &state->draft;
    draft->task = (struct task){0};
    draft->frames.count = draft->description.frames.count = 0;
    draft->awaited.count = draft->labels.count = 0;
    state->managed = (struct managed_thread){0};
    state->draft_key = NO_STACK;
    state->in_task = reader->target_runs;
    enum task_status status = visitor->read(visitor->state, reader, handle, draft);
    state->in_task = false;
    struct task task = status == TASK_READ ? finish_draft(state) : draft->task;
    VECTOR_PUSH(&state->readings, (struct reading){handle, task, status, state->ranges.count});
}

static bool are_unchanged(struct task_reader_state *state, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        const struct used_range *range = &state->ranges.items[i];
        const uint8_t *page = page_cache_page(&state->second, range->address);
        if (!page ||
            memcmp(page + range->address % MEMORY_PAGE_SIZE, range->data, range->size) != 0) {
            return false;
        }
    }
    return true;
}

static void announce_ranges_again(struct task_reader_state *state)
{
    page_cache_clear(&state->second);
    for (size_t i = 0; i < state->ranges.count; i++) {
        page_cache_announce(&state->second, state->ranges.items[i].address, 1);
    }
}

void task_reader_begin_check(struct task_reader *reader)
{
    struct task_reader_state *state = reader->state;
    page_cache_clear(&state->first);
    state->ranges.count = 0;
    state->in_batch = state->in_task = true;
}

bool task_reader_end_check(struct task_reader *reader)
{
    struct task_reader_state *state = reader->state;
    state->in_batch = state->in_task = false;
    announce_ranges_again(state);
    return are_unchanged(state, 0, state->ranges.count);
}

/*
 * Fills in `readings`, with TASK_BUSY for what changed. Every first read comes before every second
 * one, so there was an instant at which all the others were as they were read.
 */
static void read_batch(struct task_reader *reader, const uint64_t *handles, size_t count,
                       const struct task_visitor *visitor)
{
    struct task_reader_state *state = reader->state;
    page_cache_clear(&state->first);
    state->ranges.count = state->readings.count = 0;
    state->in_batch = true;
    if (visitor->announce) {
        visitor->announce(visitor->state, reader, handles, count);
    }
    for (size_t i = 0; i < count; i++) {
        read_one(reader, handles[i], visitor);
    }
    state->in_batch = false;
    announce_ranges_again(state);
    for (size_t i = 0; i < count; i++) {
        struct reading *reading = &state->readings.items[i];
        if (!are_unchanged(state, i > 0 ? reading[-1].ranges_end : 0, reading->ranges_end)) {
            reading->status = TASK_BUSY;
        } else if (reading->status == TASK_READ && visitor->confirm) {
            visitor->confirm(visitor->state, reading->handle);
        }
    }
}

static bool waits_for_task(const struct task *task)
{
    return (task->wait && task->wait->owner_task) || task_details(task)->awaited_count > 0;
}

static void keep_reading(struct task_reader *reader, const struct reading *reading)
{
    struct task_reader_state *state = reader->state;
    struct task task = reading->task;
    if (reading->status == TASK_GONE || task.id == 0 || !task.kind) {
        return;
    }
    if (reading->status == TASK_BUSY) {
        struct managed_thread no_frames = {.end = END_CHANGING};
        task = (struct task){.id = task.id,
                             .kind = task.kind,
                             .name = task.name,
                             .stack = task_stacks_add(&state->stacks, NULL, 0, &no_frames),
                             .flags = task.flags & TASK_INTERNAL};
    } else if (!reader->target_runs) {
        task.flags |= TASK_SIMULTANEOUS;
    } else if (waits_for_task(&task)) {
        VECTOR_PUSH(&state->waiters, (struct waiter){reading->handle, state->tasks->count});
    }
    VECTOR_PUSH(state->tasks, task);
}

/* Puts the handles of busy tasks in `busy`; without that, it keeps those tasks too. */
static void read_all(struct task_reader *reader, const uint64_t *handles, size_t count,
                     size_t batch_size, const struct task_visitor *visitor,
                     struct handle_list *busy)
{
    for (size_t first = 0; first < count; first += batch_size) {
        read_batch(reader, handles + first, min_u64(count - first, batch_size), visitor);
        for (size_t i = 0; i < reader->state->readings.count; i++) {
            const struct reading *reading = &reader->state->readings.items[i];
            if (busy && reading->status == TASK_BUSY) {
                VECTOR_PUSH(busy, reading->handle);
            } else {
                keep_reading(reader, reading);
            }
        }
    }
}

/* Keeps only the waiters that another waits for: no other task can be in a cycle. */
static void keep_awaited_waiters(struct task_reader_state *state)
{
    struct handle_list ids = {0};
    for (size_t i = 0; i < state->waiters.count; i++) {
        const struct task *task = &state->tasks->items[state->waiters.items[i].index];
        VECTOR_PUSH(&ids, task->wait ? task->wait->owner_task : 0);
        for (size_t j = 0; j < task_details(task)->awaited_count; j++) {
            VECTOR_PUSH(&ids, task->details->awaited[j]);
        }
    }
    VECTOR_SORT_BY_KEY(&ids);
    size_t kept = 0;
    for (size_t i = 0; i < state->waiters.count; i++) {
        uint64_t id = state->tasks->items[state->waiters.items[i].index].id;
        size_t below = count_at_or_below(ids.items, ids.count, sizeof(id), id);
        if (below > 0 && ids.items[below - 1] == id) {
            state->waiters.items[kept++] = state->waiters.items[i];
        }
    }
    state->waiters.count = kept;
    VECTOR_DEINIT(&ids);
}

/* A cycle is a deadlock only if its waits held at one instant, so they are read in one batch. */
static void read_possible_cycles(struct task_reader *reader, const struct task_visitor *visitor)
{
    struct task_reader_state *state = reader->state;
    keep_awaited_waiters(state);
    size_t count = state->waiters.count;
    if (count == 0 || count > CYCLE_CANDIDATE_LIMIT) {
        return;
    }
    AUTO_FREE uint64_t *handles = allocate_zeroed(count, sizeof(*handles));
    for (size_t i = 0; i < count; i++) {
        handles[i] = state->waiters.items[i].handle;
    }
    read_batch(reader, handles, count, visitor);
    /* An earlier call's tasks were seen at another instant. */
    for (size_t i = 0; i < state->tasks->count; i++) {
        state->tasks->items[i].flags &= ~(unsigned)TASK_SIMULTANEOUS;
    }
    for (size_t i = 0; i < count; i++) {
        const struct reading *reading = &state->readings.items[i];
        struct task *task = &state->tasks->items[state->waiters.items[i].index];
        if (reading->status == TASK_READ && reading->task.id == task->id) {
            *task = reading->task;
            task->flags |= TASK_SIMULTANEOUS;
        }
    }
}

void task_reader_read(struct task_reader *reader, const uint64_t *handles, size_t count,
                      const struct task_visitor *visitor)
{
    struct handle_list busy[2] = {{0}, {0}};
    unsigned waits = 0;
    reader->state->waiters.count = 0;
    VECTOR_RESERVE(reader->state->tasks, count);
    for (unsigned attempt = 1; count > 0; attempt++) {
        bool is_last = !reader->target_runs || attempt == ATTEMPTS || waits == WAITS;
        struct handle_list *left = &busy[attempt % 2];
        left->count = 0;
        size_t batch_size = attempt <= 2 ? BATCH_SIZE : max_u64(RETRY_BATCH_SIZE >> waits, 1);
        read_all(reader, handles, count, batch_size, visitor, is_last ? NULL : left);
        if (left->count == count) {
            sleep_nanoseconds((uint64_t)FIRST_WAIT << waits++);
        }
        handles = left->items;
        count = left->count;
    }
    read_possible_cycles(reader, visitor);
    task_reader_refresh(reader);
    VECTOR_DEINIT(&busy[0]);
    VECTOR_DEINIT(&busy[1]);
}

/* A list that changed as it was read may have given a task twice. */
static void sort_tasks(struct task_list *tasks)
{
    VECTOR_SORT_BY_KEY(tasks);
    size_t kept = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        const struct task *last = kept > 0 ? &tasks->items[kept - 1] : NULL;
        if (!last || last->id != tasks->items[i].id || last->kind != tasks->items[i].kind) {
            tasks->items[kept++] = tasks->items[i];
        }
    }
    tasks->count = kept;
}

static void release_state(struct task_reader_state *state)
{
    page_cache_deinit(&state->first);
    page_cache_deinit(&state->second);
    page_cache_deinit(&state->constants);
    VECTOR_DEINIT(&state->ranges);
    VECTOR_DEINIT(&state->readings);
    VECTOR_DEINIT(&state->waiters);
    VECTOR_DEINIT(&state->draft.frames);
    VECTOR_DEINIT(&state->draft.description.frames);
    VECTOR_DEINIT(&state->draft.awaited);
    VECTOR_DEINIT(&state->draft.labels);
    interner_deinit(&state->stack_keys);
    VECTOR_DEINIT(&state->stack_of_key);
}

void runtime_set_list_tasks(struct runtime_set *set, struct describe_options options,
                            struct arena *arena)
{
    struct snapshot *snapshot = set->target->snapshot;
    struct memory *source = set->target->source;
    task_list_clear(&snapshot->tasks);
    if (!runtime_set_has_tasks(set)) {
        return;
    }
    CLEANUP(release_state)
    struct task_reader_state state = {.tasks = &snapshot->tasks,
                                      .stacks = {.tasks = &snapshot->tasks, .arena = arena}};
    state.draft.description =
        (struct description){.options = options, .arena = arena, .thread = &state.managed};
    page_cache_init(&state.first, source);
    page_cache_init(&state.second, source);
    page_cache_init(&state.constants, source);
    struct task_reader reader = {.memory = {.read = read_noted, .encoding = source->encoding},
                                 .constants = &state.constants.memory,
                                 .source = source,
                                 .target = set->target,
                                 .target_runs = text_equal(snapshot->source, "live"),
                                 .state = &state};
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->list_tasks) {
            interner_clear(&state.stack_keys);
            state.stack_of_key.count = 0;
            instance->runtime->list_tasks(instance->state, &reader);
        }
    }
    sort_tasks(&snapshot->tasks);
    task_stacks_finish(&state.stacks);
}
