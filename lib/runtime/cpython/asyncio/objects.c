#include "base/text.h"
#include "runtime/cpython/asyncio/asyncio.h"
#include "runtime/cpython/dicts.h"

enum { STATE_PENDING = 0, FULL_ATTEMPTS = 3 };
/* The 16 KiB of a pool in Objects/obmalloc.c. */
enum { POOL_PAGES = 4 };

/* Objects of one size lie side by side, so after two pages in a row, fetch the whole pool. */
static void read_ahead(struct asyncio *asyncio, uint64_t page)
{
    uint64_t *recent = asyncio->recent_pages;
    bool follows = recent[(page - 1) % ASYNCIO_RECENT_PAGES] == page - 1;
    uint64_t count = follows ? POOL_PAGES - page % POOL_PAGES : 1;
    for (uint64_t next = page; next < page + count; next++) {
        recent[next % ASYNCIO_RECENT_PAGES] = next;
    }
    if (count > 1) {
        task_reader_announce(asyncio->reader, page * MEMORY_PAGE_SIZE, count * MEMORY_PAGE_SIZE);
    }
}

static enum memory_status read_through(struct memory *memory, uint64_t address, void *buffer,
                                       size_t size)
{
    struct asyncio *asyncio = CONTAINER_OF(memory, struct asyncio, memory);
    uint64_t page = address / MEMORY_PAGE_SIZE;
    if (asyncio->recent_pages[page % ASYNCIO_RECENT_PAGES] != page) {
        read_ahead(asyncio, page);
    }
    return memory_fetch(&asyncio->reader->memory, address, buffer, size);
}

void asyncio_memory_init(struct asyncio *asyncio)
{
    asyncio->memory = (struct memory){.read = read_through, .encoding = LITTLE_ENDIAN_64};
    asyncio->heap = (struct cpython_heap){&asyncio->memory, &asyncio->python->build.layout};
}

void asyncio_hold(struct asyncio *asyncio, uint64_t object, uint64_t start, uint64_t end)
{
    size_t size = min_u64(end - start, sizeof(asyncio->held));
    asyncio->memory.window.size = 0;
    bool held = memory_read(&asyncio->memory, object + start, asyncio->held, size);
    asyncio->memory.window_address = object + start;
    asyncio->memory.window = (struct bytes){asyncio->held, held ? size : 0};
}

/* Cython calls its own type "coroutine" too. */
static enum asyncio_kind kind_of_built_in(const struct asyncio *asyncio, struct cpython_heap heap,
                                          uint64_t type)
{
    static const struct {
        char name[sizeof("async_generator_athrow")];
        enum asyncio_kind kind;
    } names[] = {
        {"coroutine", ASYNCIO_COROUTINE},           {"generator", ASYNCIO_COROUTINE},
        {"async_generator", ASYNCIO_COROUTINE},     {"coroutine_wrapper", ASYNCIO_WRAPPER},
        {"async_generator_asend", ASYNCIO_WRAPPER}, {"async_generator_athrow", ASYNCIO_WRAPPER},
        {"anext_awaitable", ASYNCIO_WRAPPER},
    };
    const struct module *module = asyncio->python->build.module;
    uint64_t name = cpython_word(heap, type + heap.layout->type.name);
    for (size_t i = 0; name >= module->start && name < module->end && i < COUNT_OF(names); i++) {
        if (cpython_type_is_named(heap, type, names[i].name)) {
            return names[i].kind;
        }
    }
    return ASYNCIO_OTHER;
}

/*
 * A coroutine's type lists these members, and its qualified name precedes its module's. The wrapper
 * is laid out as CPython's (Cython/Utility/Coroutine.c, 0.29 to 3.1).
 */
static enum asyncio_kind read_cython_type(struct cpython_heap heap, uint64_t type,
                                          struct asyncio_type *found)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *name = cpython_type_name(heap, type, &arena);
    if (name && text_ends_with(name, "coroutine_wrapper")) {
        return ASYNCIO_WRAPPER;
    }
    found->awaited = cpython_member_offset(heap, type, "cr_await");
    found->code = cpython_member_offset(heap, type, "cr_code");
    uint64_t module = cpython_member_offset(heap, type, "__module__");
    found->function = module - CPYTHON_WORD;
    return layout_has(found->awaited) && layout_has(found->code) && layout_has(module)
               ? ASYNCIO_CYTHON
               : ASYNCIO_OTHER;
}

static struct asyncio_type read_type(const struct asyncio *asyncio, struct cpython_heap heap,
                                     uint64_t type)
{
    struct asyncio_type found = {.kind = kind_of_built_in(asyncio, heap, type)};
    if (found.kind != ASYNCIO_OTHER) {
        return found;
    }
    bool in_c = cpython_type_derives_from(heap, type, "_asyncio.Future");
    found.in_python = !in_c;
    if (!in_c && !cpython_type_derives_from(heap, type, "Future")) {
        found.kind = read_cython_type(heap, type, &found);
    } else if (cpython_type_derives_from(heap, type, in_c ? "_asyncio.Task" : "Task")) {
        found.kind = ASYNCIO_TASK;
    } else {
        found.kind =
            cpython_type_is_named(heap, type, "_GatheringFuture") ? ASYNCIO_GATHER : ASYNCIO_FUTURE;
    }
    return found;
}

const struct asyncio_type *asyncio_type_of(struct asyncio *asyncio, struct cpython_heap heap,
                                           uint64_t object)
{
    uint64_t type = cpython_type_of(heap, object);
    __typeof__(*asyncio->recent_types) *recent =
        &asyncio->recent_types[type % ASYNCIO_RECENT_TYPES];
    if (recent->type && recent->address == type) {
        return recent->type;
    }
    void **slot = map_slot(&asyncio->types, type);
    if (!*slot) {
        struct cpython_heap constants = {asyncio->reader->constants, heap.layout};
        struct asyncio_type found =
            type ? read_type(asyncio, constants, type) : (struct asyncio_type){0};
        *slot = arena_copy(&asyncio->arena, &found, sizeof(found));
    }
    recent->address = type;
    return recent->type = *slot;
}

bool asyncio_is_pending(struct asyncio *asyncio, struct cpython_heap heap, uint64_t object)
{
    const struct asyncio_type *type = asyncio_type_of(asyncio, heap, object);
    if (type->kind != ASYNCIO_TASK && type->kind != ASYNCIO_FUTURE &&
        type->kind != ASYNCIO_GATHER) {
        return false;
    }
    if (type->in_python) {
        uint64_t state = cpython_attribute(heap, object, "_state"); /* the class has the default */
        return !state || cpython_string_equals(heap, state, "PENDING");
    }
    struct probe probe = {heap.memory, false};
    return probe_u32(&probe, object + heap.layout->task.state) == STATE_PENDING && !probe.failed;
}

bool asyncio_keeps_changing(struct asyncio *asyncio, uint64_t task)
{
    unsigned **count = (unsigned **)map_slot(&asyncio->attempts, task);
    *count = *count ? *count : ARENA_NEW(&asyncio->arena, unsigned, 1);
    return ++**count > FULL_ATTEMPTS;
}

/* 3.14 stores where the slots in use end, and earlier versions how many they are. */
struct cpython_array asyncio_slots(struct cpython_heap heap, struct cpython_position position)
{
    const struct cpython_layout *layout = heap.layout;
    uint64_t first = position.frame + layout->frame.variables;
    uint64_t count =
        layout_has(layout->frame.stack_pointer)
            ? (cpython_word(heap, position.frame + layout->frame.stack_pointer) - first) /
                  CPYTHON_WORD
            : peek_unsigned(heap.memory, position.frame + layout->frame.stack_count,
                            sizeof(int32_t));
    return (struct cpython_array){first, count};
}
