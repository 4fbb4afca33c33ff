/* Where asyncio registers its tasks: linked lists from 3.14 on, and sets of weak references. */
#include "base/text.h"
#include "runtime/cpython/asyncio/asyncio.h"
#include "runtime/cpython/dicts.h"

enum { TASK_LIMIT = 16 * 1024 * 1024, MODULE_LIMIT = 64 * 1024, ANNOUNCE_COUNT = 256 };
enum { PASS_LIMIT = 3, REPAIR_LIMIT = 256 };

/* The words of Py_AsyncioModuleDebugOffsets, in the section .AsyncioDebug of 3.14 and 3.15. */
enum {
    DEBUG_TASK_NAME = 1,
    DEBUG_TASK_COROUTINE = 5,
    DEBUG_TASK_NODE = 6,
    DEBUG_INTERPRETER_HEAD = 8,
    DEBUG_THREAD_HEAD = 12,
    DEBUG_WORD_COUNT = 13,
};

/* struct llist_node (Include/internal/pycore_llist.h) */
enum { NODE_NEXT = 0, NODE_PREVIOUS = CPYTHON_WORD };

static void report_missing(struct asyncio *asyncio, const char *reason)
{
    notices_add(asyncio->python->target->notices, "some asyncio tasks may be missing: %s", reason);
}

/* Every Python process pays for this search, so the names are fetched many at a time. */
static uint64_t find_module(struct asyncio *asyncio, uint64_t interpreter, const char *name)
{
    struct cpython_heap heap = asyncio->heap;
    struct cpython_table table;
    cpython_table_of(heap, cpython_word(heap, interpreter + heap.layout->interpreter.modules),
                     &table);
    uint64_t count = min_u64(table.count, MODULE_LIMIT);
    for (uint64_t first = 0; first < count; first += ANNOUNCE_COUNT) {
        uint64_t keys[ANNOUNCE_COUNT];
        uint64_t batch = min_u64(count - first, ANNOUNCE_COUNT);
        for (uint64_t i = 0; i < batch; i++) {
            keys[i] = cpython_table_key(heap, &table, first + i);
        }
        for (uint64_t i = 0; i < batch; i++) {
            task_reader_announce(asyncio->reader, keys[i],
                                 keys[i] ? heap.layout->string.ascii_data : 0);
        }
        for (uint64_t i = 0; i < batch; i++) {
            if (cpython_string_equals(heap, keys[i], name)) {
                return cpython_table_value(heap, &table, first + i);
            }
        }
    }
    return 0;
}

static bool copy_members(struct asyncio *asyncio, struct cpython_array slots)
{
    enum { SLOTS_AT_ONCE = 64 * 1024, SLOT_SIZE = 2 * CPYTHON_WORD };
    if (slots.count > 4 * (uint64_t)TASK_LIMIT) {
        return false;
    }
    for (uint64_t i = 0; i < slots.count; i++) {
        if (i % SLOTS_AT_ONCE == 0) {
            task_reader_announce(asyncio->reader, slots.items + i * SLOT_SIZE,
                                 min_u64(slots.count - i, SLOTS_AT_ONCE) * SLOT_SIZE);
        }
        uint64_t member;
        if (!cpython_set_member(asyncio->heap, slots, i, &member)) {
            return false;
        }
        if (member) {
            VECTOR_PUSH(&asyncio->handles, member);
        }
    }
    return true;
}

/* A member keeps its slot until the set is resized, so only that can hide one. */
static void list_set(struct asyncio *asyncio, uint64_t set)
{
    struct cpython_heap heap = asyncio->heap;
    if (!cpython_is(heap, set, "set")) {
        return;
    }
    size_t first = asyncio->handles.count;
    for (unsigned pass = 0; pass < PASS_LIMIT * PASS_LIMIT; pass++) {
        asyncio->handles.count = first;
        struct cpython_array before = cpython_set_slots(heap, set);
        bool whole = copy_members(asyncio, before);
        task_reader_refresh(asyncio->reader);
        struct cpython_array after = cpython_set_slots(heap, set);
        if (whole && before.items == after.items && before.count == after.count) {
            return;
        }
    }
    report_missing(asyncio, "their set could not be read whole");
}

static void list_weak_set(struct asyncio *asyncio, uint64_t weak_set)
{
    size_t first = asyncio->handles.count;
    list_set(asyncio, cpython_attribute(asyncio->heap, weak_set, "data"));
    size_t count = asyncio->handles.count - first;
    if (count == 0) {
        return;
    }
    uint64_t *references = asyncio->handles.items + first;
    uint64_t referent = asyncio->heap.layout->inner.weak_reference;
    sort_items_by_key(references, count, sizeof(*references));
    for (size_t i = 0; i < count; i++) {
        for (size_t next = i; i % ANNOUNCE_COUNT == 0 && next < min_u64(i + ANNOUNCE_COUNT, count);
             next++) {
            task_reader_announce(asyncio->reader, references[next] + referent, CPYTHON_WORD);
        }
        references[i] = cpython_word(asyncio->heap, references[i] + referent);
    }
}

/* The node after this one, if that one links back. */
static uint64_t next_node(struct cpython_heap heap, uint64_t node)
{
    uint64_t next = cpython_word(heap, node + NODE_NEXT);
    return next && cpython_word(heap, next + NODE_PREVIOUS) == node ? next : 0;
}

/*
 * Tasks leave the list as it is read. The walk then goes on from the last one that is still linked.
 * Returns how often it had to, or more than REPAIR_LIMIT if it never came back to the head.
 */
static unsigned walk_list(struct asyncio *asyncio, uint64_t head)
{
    uint64_t offset = asyncio->heap.layout->task.node;
    size_t first = asyncio->handles.count;
    unsigned repairs = 0;
    bool is_fresh = false;
    while (repairs <= REPAIR_LIMIT && asyncio->handles.count < TASK_LIMIT) {
        bool has_any = asyncio->handles.count > first;
        uint64_t next =
            next_node(asyncio->heap, has_any ? *VECTOR_LAST(&asyncio->handles) + offset : head);
        if (next == head) {
            return repairs;
        }
        if (next) {
            VECTOR_PUSH(&asyncio->handles, next - offset);
        } else if (is_fresh && has_any) {
            asyncio->handles.count--;
            continue;
        } else {
            task_reader_refresh(asyncio->reader);
            repairs++;
        }
        is_fresh = !next;
    }
    return REPAIR_LIMIT + 1;
}

/* A walk that needed a repair is repeated: it may have resumed at a node that was reused. */
static void list_linked(struct asyncio *asyncio, uint64_t head)
{
    if (!cpython_word(asyncio->heap, head + NODE_NEXT)) {
        return; /* its thread is starting or ending */
    }
    bool reached_end = false;
    for (unsigned pass = 0, repairs = 1; pass < PASS_LIMIT && repairs > 0; pass++) {
        repairs = walk_list(asyncio, head);
        reached_end |= repairs <= REPAIR_LIMIT;
    }
    if (!reached_end) {
        report_missing(asyncio, "their list could not be read whole");
    }
}

/* _asyncio is an extension module, or is built into the interpreter. No symbol leads to its table.
 */
static bool read_debug_offsets(struct asyncio *asyncio, uint64_t words[DEBUG_WORD_COUNT])
{
    struct target *target = asyncio->python->target;
    const struct module *module = asyncio->python->build.module;
    for (size_t i = 0; i < target->snapshot->modules.count; i++) {
        const struct module *each = &target->snapshot->modules.items[i];
        module = text_starts_with(text_base_name(each->path), "_asyncio.") ? each : module;
    }
    struct object *object = target_open_module(target, module);
    struct object_section section = {0};
    if (object) {
        object->format->section(object, ".AsyncioDebug", &section);
    }
    struct cursor cursor = cursor_over(section.contents, LITTLE_ENDIAN_64);
    for (size_t i = 0; i < DEBUG_WORD_COUNT; i++) {
        words[i] = cursor_u64(&cursor);
    }
    const struct cpython_layout *layout = asyncio->heap.layout;
    return !cursor.failed && words[DEBUG_TASK_NAME] == layout->task.name &&
           words[DEBUG_TASK_COROUTINE] == layout->task.coroutine &&
           words[DEBUG_TASK_NODE] == layout->task.node;
}

/* Each thread lists the tasks that it made, and leaves them to its interpreter when it ends. */
static void list_all_linked(struct asyncio *asyncio, uint64_t interpreter)
{
    uint64_t words[DEBUG_WORD_COUNT];
    if (!read_debug_offsets(asyncio, words)) {
        report_missing(asyncio,
                       "the file of the module _asyncio is not at hand, or is of an unknown build");
        return;
    }
    const struct cpython_states *states = &asyncio->python->states;
    for (size_t i = 0; i < states->all.count; i++) {
        task_reader_announce(asyncio->reader,
                             states->all.items[i].address + words[DEBUG_THREAD_HEAD],
                             2 * CPYTHON_WORD);
    }
    for (size_t i = 0; i < states->all.count; i++) {
        if (states->all.items[i].interpreter == interpreter) {
            list_linked(asyncio, states->all.items[i].address + words[DEBUG_THREAD_HEAD]);
        }
    }
    list_linked(asyncio, interpreter + words[DEBUG_INTERPRETER_HEAD]);
}

void asyncio_find_tasks(struct asyncio *asyncio)
{
    struct cpython_heap heap = asyncio->heap;
    uint64_t runtime = asyncio->python->build.runtime;
    uint64_t interpreter = cpython_next_interpreter(heap, runtime, 0);
    struct cycle_guard guard = {0};
    while (interpreter && !cycle_guard_trips(&guard, interpreter) &&
           guard.steps <= CPYTHON_INTERPRETER_LIMIT) {
        uint64_t module = find_module(asyncio, interpreter, "asyncio.tasks");
        if (module) {
            cpython_states_list(&asyncio->python->states, cpython_unrecorded_heap(asyncio->python));
            bool is_oldest = heap.layout->minor == 11;
            uint64_t eager = is_oldest ? 0 : cpython_global(heap, module, "_eager_tasks");
            list_weak_set(asyncio, cpython_global(heap, module,
                                                  is_oldest ? "_all_tasks" : "_scheduled_tasks"));
            list_set(asyncio, eager);
        }
        if (module && layout_has(heap.layout->task.node)) {
            list_all_linked(asyncio, interpreter);
        }
        interpreter = cpython_next_interpreter(heap, runtime, interpreter);
    }
}
