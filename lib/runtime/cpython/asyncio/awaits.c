/*
 * What a suspended task waits for. It is always one future. That may be a task, or stand for
 * others: gather() and shield() keep them in the future, and wait(), wait_for() and task groups in
 * the arguments of the coroutine that awaits it (Lib/asyncio/tasks.py and taskgroups.py, 3.11
 * to 3.15).
 */
#include "runtime/cpython/asyncio/asyncio.h"
#include "runtime/cpython/dicts.h"
#include "runtime/cpython/variables.h"

enum { NESTING_LIMIT = 8, FUTURE_LIMIT = 16 * 1024 * 1024, CELL_LIMIT = 8, SLOT_LIMIT = 256 };

struct await_search {
    struct asyncio *asyncio;
    struct cpython_heap heap;
    struct task_draft *draft;
    uint64_t futures_left;
    bool has_others; /* it also awaits a future that is no task */
    bool has_groups; /* ...or one that stands for several */
};

static void add_future(struct await_search *search, uint64_t future, unsigned depth);

static bool may_go_on(struct await_search *search)
{
    search->futures_left -= search->futures_left > 0;
    return search->futures_left > 0;
}

/*
 * When a task awaits many futures, some may change during every attempt. They are then read once,
 * unchecked, and the wait is marked as unproved.
 */
static void expect_many(struct await_search *search)
{
    if (!search->has_groups && asyncio_keeps_changing(search->asyncio, search->draft->task.id)) {
        search->heap.memory = search->asyncio->reader->constants;
        search->draft->description.thread->wait.unproved = true;
    }
    search->has_groups = true;
}

static void add_children(struct await_search *search, uint64_t gather, unsigned depth)
{
    expect_many(search);
    struct cpython_array children =
        cpython_sequence(search->heap, cpython_attribute(search->heap, gather, "_children"));
    for (uint64_t i = 0; i < children.count && may_go_on(search); i++) {
        uint64_t child = cpython_item(search->heap, children, i);
        if (!child) {
            return;
        }
        add_future(search, child, depth);
    }
}

static void add_members(struct await_search *search, uint64_t set)
{
    expect_many(search);
    struct cpython_heap heap = search->heap;
    if (!cpython_is(heap, set, "set")) {
        return;
    }
    struct cpython_array slots = cpython_set_slots(heap, set);
    uint64_t member;
    for (uint64_t i = 0;
         i < slots.count && may_go_on(search) && cpython_set_member(heap, slots, i, &member); i++) {
        if (member) {
            add_future(search, member, 1);
        }
    }
}

/* The future of shield() has a callback whose closure holds the one that it protects. */
static uint64_t shielded_by(struct await_search *search, uint64_t future)
{
    struct cpython_heap heap = search->heap;
    const struct cpython_layout *layout = heap.layout;
    uint64_t callback = cpython_word(heap, future + layout->task.first_callback);
    if (!cpython_is(heap, callback, "function") ||
        !cpython_string_equals(heap, cpython_word(heap, callback + layout->function.name),
                               "shield.<locals>._outer_done_callback")) {
        return 0;
    }
    struct cpython_array cells =
        cpython_sequence(heap, cpython_word(heap, callback + layout->function.closure));
    /* The free variables are the last of the code's names. */
    uint64_t code = cpython_word(heap, callback + layout->function.code);
    struct cpython_array names =
        cpython_sequence(heap, cpython_word(heap, code + layout->code.variable_names));
    for (uint64_t i = 0; i < min_u64(cells.count, CELL_LIMIT); i++) {
        if (cpython_string_equals(heap, cpython_item(heap, names, names.count - cells.count + i),
                                  "inner")) {
            return cpython_word(heap, cpython_item(heap, cells, i) + layout->inner.cell);
        }
    }
    return 0;
}

static void add_future(struct await_search *search, uint64_t future, unsigned depth)
{
    if (!asyncio_is_pending(search->asyncio, search->heap, future)) {
        return;
    }
    const struct asyncio_type *type = asyncio_type_of(search->asyncio, search->heap, future);
    if (type->kind == ASYNCIO_TASK) {
        VECTOR_PUSH(&search->draft->awaited, future);
        return;
    }
    if (type->kind == ASYNCIO_GATHER && depth < NESTING_LIMIT) {
        search->has_others |= search->draft->task.flags & TASK_AWAITS_ANY;
        add_children(search, future, depth + 1);
        return;
    }
    uint64_t inner = type->in_python || depth >= NESTING_LIMIT ? 0 : shielded_by(search, future);
    if (inner) {
        add_future(search, inner, depth + 1);
    } else {
        search->has_others = true;
    }
}

static uint64_t argument_of(struct cpython_heap heap, uint64_t frame, uint64_t index)
{
    uint64_t object = cpython_slot_object(
        cpython_word(heap, frame + heap.layout->frame.variables + index * CPYTHON_WORD));
    return cpython_unwrap_cell(heap, object);
}

static bool is_none(struct cpython_heap heap, uint64_t object)
{
    return cpython_is(heap, object, "NoneType");
}

/* _wait(fs, timeout, return_when, loop) */
static void describe_wait(struct await_search *search, uint64_t frame)
{
    struct cpython_heap heap = search->heap;
    if (cpython_string_equals(heap, argument_of(heap, frame, 2), "FIRST_COMPLETED")) {
        search->draft->task.flags |= TASK_AWAITS_ANY;
    }
    search->draft->description.thread->wait.timed = !is_none(heap, argument_of(heap, frame, 1));
    add_members(search, argument_of(heap, frame, 0));
}

/* wait_for(fut, timeout), which has a future of its own only in 3.11. */
static void describe_wait_for(struct await_search *search, uint64_t frame)
{
    struct cpython_heap heap = search->heap;
    search->draft->description.thread->wait.timed = !is_none(heap, argument_of(heap, frame, 1));
    add_future(search, argument_of(heap, frame, 0), 1);
}

/* _cancel_and_wait(fut) */
static void describe_cancel(struct await_search *search, uint64_t frame)
{
    add_future(search, argument_of(search->heap, frame, 0), 1);
}

static void describe_group(struct await_search *search, uint64_t frame)
{
    uint64_t group = argument_of(search->heap, frame, 0);
    add_members(search, cpython_attribute(search->heap, group, "_tasks"));
}

/* asyncio's own coroutines in which a task can be suspended. */
static const struct waiting_function {
    const char *name, *reason;
    void (*describe)(struct await_search *search, uint64_t frame);
    const char *object; /* the kind of wait, if it is for the method's `self` */
} functions[] = {
    {"sleep", "sleep", NULL, NULL},
    {"_wait", "wait", describe_wait, NULL},
    {"wait_for", "wait_for", describe_wait_for, NULL},
    {"_cancel_and_wait", "cancel", describe_cancel, NULL},
    {"TaskGroup.__aexit__", "task group", describe_group, NULL},
    {"TaskGroup._aexit", "task group", describe_group, NULL},
    {"Lock.acquire", "lock", NULL, "lock"},
    {"Semaphore.acquire", "semaphore", NULL, "semaphore"},
    {"Event.wait", "event", NULL, "event"},
    {"Condition.wait", "condition", NULL, "condition"},
    {"Queue.get", "queue get", NULL, "queue"},
    {"Queue.put", "queue put", NULL, "queue"},
    {"StreamReader._wait_for_data", "read", NULL, NULL},
    {"FlowControlMixin._drain_helper", "write", NULL, NULL},
};

static const struct cpython_position *innermost_position(const struct asyncio *asyncio)
{
    for (size_t i = asyncio->chain.count; i-- > 0;) {
        const struct cpython_position *position = &asyncio->chain.items[i].position;
        /* A future that is written in Python has a frame of its own. */
        if (!position->frame || strcmp(position->code->name, "Future.__await__") != 0) {
            return position->frame ? position : NULL;
        }
    }
    return NULL;
}

static const struct waiting_function *waiting_function_of(const struct cpython_position *position)
{
    for (size_t i = 0; position && i < COUNT_OF(functions); i++) {
        if (strcmp(position->code->name, functions[i].name) == 0) {
            return strstr(position->code->file, "asyncio/") ? &functions[i] : NULL;
        }
    }
    return NULL;
}

/* Whether it is a context manager that cancels its task at a deadline, or a method of one. */
static bool is_time_limit(struct cpython_heap heap, uint64_t object)
{
    if (cpython_is(heap, object, "method")) {
        object = cpython_word(heap, object + heap.layout->inner.method_self);
    }
    uint64_t type = cpython_type_of(heap, object);
    /* Those of asyncio and async-timeout, of anyio, and of aiohttp. */
    return (cpython_type_is_named(heap, type, "Timeout") &&
            !is_none(heap, cpython_attribute(heap, object, "_when"))) ||
           cpython_type_is_named(heap, type, "CancelScope") ||
           cpython_type_is_named(heap, type, "TimerContext");
}

/* A `with` statement keeps its manager on the stack of values. */
static bool is_under_time_limit(struct asyncio *asyncio)
{
    struct cpython_heap heap = asyncio->heap;
    for (size_t link = 0; link < asyncio->chain.count; link++) {
        struct cpython_position position = asyncio->chain.items[link].position;
        if (!position.frame) {
            continue;
        }
        struct cpython_array slots = asyncio_slots(heap, position);
        uint64_t first = cpython_variable_count(heap, position.code->address);
        for (uint64_t i = first; i < slots.count && i - first < SLOT_LIMIT; i++) {
            if (is_time_limit(heap, cpython_slot_object(cpython_item(heap, slots, i)))) {
                return true;
            }
        }
    }
    return false;
}

void asyncio_describe_wait(struct asyncio *asyncio, uint64_t future, struct task_draft *draft)
{
    struct await_search search = {asyncio, asyncio->heap, draft, .futures_left = FUTURE_LIMIT};
    struct wait_info *wait = &draft->description.thread->wait;
    const struct cpython_position *position = innermost_position(asyncio);
    const struct waiting_function *function = waiting_function_of(position);
    enum asyncio_kind kind = asyncio_type_of(asyncio, asyncio->heap, future)->kind;
    if (kind == ASYNCIO_FUTURE && function) {
        draft->task.wait_reason = function->reason;
        if (function->describe) {
            function->describe(&search, position->frame);
        } else if (function->object) {
            wait->kind = function->object;
            wait->address = argument_of(asyncio->heap, position->frame, 0);
        }
    } else {
        add_future(&search, future, 0);
        const char *reason = draft->awaited.count > 0 ? "task" : "future";
        draft->task.wait_reason = kind == ASYNCIO_GATHER ? "gather" : reason;
    }
    if (draft->awaited.count == 0) {
        return;
    }
    VECTOR_SORT_BY_KEY(&draft->awaited);
    wait->kind = WAIT_TASK;
    wait->timed |= is_under_time_limit(asyncio);
    wait->unproved |= search.has_others && (draft->task.flags & TASK_AWAITS_ANY);
    if (draft->awaited.count == 1) {
        wait->owner_task = draft->awaited.items[--draft->awaited.count];
    }
}
