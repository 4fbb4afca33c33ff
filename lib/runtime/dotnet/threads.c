/* What the runtime knows of a thread: its name, its true return address, what it threw. */
#include "base/text.h"
#include "runtime/dotnet/dotnet.h"

/* object.h and methodtable.h, 8 to 10 */
enum { THREAD_OBJECT_NAME = 24, EXCEPTION_MESSAGE = 16, STRING_LENGTH = 8, STRING_TEXT = 12 };
#define STRING_TYPE_FLAGS 0x80000002U

enum { THREAD_LIMIT = MIB, THREAD_NAME_LIMIT = 256 };

void dotnet_list_threads(struct dotnet *dotnet)
{
    const struct dotnet_layout *layout = &dotnet->layout;
    struct memory *memory = dotnet->target->unrecorded;
    struct cycle_guard guard = {0};
    uint64_t link =
        peek_word(memory, peek_word(memory, layout->thread_store) + layout->first_thread);
    map_clear(&dotnet->threads);
    while (link != 0 && guard.steps < THREAD_LIMIT && !cycle_guard_trips(&guard, link)) {
        uint64_t thread = link - layout->thread.link;
        *map_slot(&dotnet->threads, peek_word(memory, thread + layout->thread.os_id)) =
            arena_copy(&dotnet->threads.entries, &thread, sizeof(thread));
        link = peek_word(memory, link);
    }
}

/* Zero if the last list lacks it, or is out of date. */
static uint64_t listed_thread(const struct dotnet *dotnet, uint64_t id)
{
    const uint64_t *thread = map_get(&dotnet->threads, id);
    return thread && peek_word(dotnet->target->unrecorded, *thread + dotnet->layout.thread.os_id) ==
                         id
               ? *thread
               : 0;
}

struct thread_query {
    struct dotnet *dotnet;
    uint64_t id;
};

static void search_thread(UNUSED struct target *target, UNUSED const struct module *module,
                          void *context, struct buffer *value)
{
    const struct thread_query *query = context;
    struct dotnet *dotnet = query->dotnet;
    if (listed_thread(dotnet, query->id) == 0 && !dotnet->threads_are_current) {
        dotnet->threads_are_current = true;
        dotnet_list_threads(dotnet);
    }
    fact_append_u64(value, listed_thread(dotnet, query->id));
}

/* The address of its Thread, or zero if it has never run managed code. */
static uint64_t find_thread(struct dotnet *dotnet, const struct thread *thread)
{
    struct thread_query query = {dotnet, (uint64_t)thread_own_id(thread)};
    return fact_read_u64(
        target_changing_fact_at(dotnet->target, "dotnet.thread", query.id, search_thread, &query));
}

/* Its first `limit` characters. A collection may have moved it, so its type is checked. */
static const char *read_string(struct memory *memory, uint64_t object, size_t limit,
                               struct arena *arena)
{
    if (object == 0 ||
        peek_unsigned(memory, dotnet_type_of(memory, object), 4) != STRING_TYPE_FLAGS) {
        return NULL;
    }
    size_t length = min_u64(peek_unsigned(memory, object + STRING_LENGTH, 4), limit);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    text_append_utf16(&text, memory_copy(memory, arena, object + STRING_TEXT, 2 * length), false);
    return text.count > 0 ? arena_text(arena, text.items, text.count) : NULL;
}

/* A Thread stores the return address that the runtime replaced, then its place on the stack. */
static uint64_t read_hijack(const struct dotnet *dotnet, uint64_t address, uint64_t *place)
{
    uint64_t saved = address + dotnet->layout.thread.return_address;
    *place = peek_word(dotnet->target->memory, saved + POINTER_SIZE);
    return peek_word(dotnet->target->memory, saved);
}

uint64_t dotnet_true_return_address(struct dotnet *dotnet, uint64_t place)
{
    uint64_t address = find_thread(dotnet, dotnet->walked);
    uint64_t replaced = 0;
    uint64_t original = address ? read_hijack(dotnet, address, &replaced) : 0;
    return replaced == place ? original : 0;
}

void dotnet_observe(void *state, const struct thread *thread, struct memory *stack)
{
    struct dotnet *dotnet = state;
    const struct target *target = dotnet->target;
    const uint64_t *listed = map_get(&dotnet->threads, (uint64_t)thread_own_id(thread));
    uint64_t address = listed ? *listed : 0;
    /* Only a thread that is in managed code is worth listing them all again in the pause. */
    if (!listed && !dotnet_is_native(snapshot_find_module(
                       target->snapshot, registers_get(&thread->registers, target->arch->pc)))) {
        address = find_thread(dotnet, thread);
    }
    if (address != 0) {
        uint64_t place;
        read_hijack(dotnet, address, &place);
    }
    dotnet_observe_wait(dotnet, thread, address, stack);
}

/* The object behind the handle at `address`, or zero. */
static uint64_t follow_handle(struct memory *memory, uint64_t address)
{
    uint64_t handle = peek_word(memory, address);
    return handle ? peek_word(memory, handle) : 0;
}

void dotnet_describe_thread(struct dotnet *dotnet, const struct thread *thread,
                            struct description *description)
{
    struct memory *memory = dotnet->target->memory;
    uint64_t address = find_thread(dotnet, thread);
    if (address == 0) {
        return;
    }
    uint64_t object = follow_handle(memory, address + dotnet->layout.thread.object);
    uint64_t string = object ? peek_word(memory, object + THREAD_OBJECT_NAME) : 0;
    const char *name = read_string(memory, string, THREAD_NAME_LIMIT, description->arena);
    if (name) {
        description->thread->name = name;
    }
    dotnet_describe_wait(dotnet, thread, address, description);
}

/* Whether the runtime's library called abort, as it does when nothing catches an exception. */
static bool runtime_aborted(const struct dotnet *dotnet, const struct stack *stack)
{
    const struct snapshot *snapshot = dotnet->target->snapshot;
    const struct module *c_library =
        stack->count > 0 ? snapshot_find_module(snapshot, stack->frames[0].pc) : NULL;
    for (size_t i = 1; i < stack->count; i++) {
        const struct module *module = snapshot_find_module(snapshot, stack->frames[i].pc);
        if (module != c_library) {
            return module == dotnet->module;
        }
    }
    return false;
}

void dotnet_explain(void *state, const struct thread *crashed, struct cause *cause)
{
    struct dotnet *dotnet = state;
    struct memory *memory = dotnet->target->unrecorded;
    struct arena *arena = &dotnet->target->snapshot->arena;
    if (!cause->kind || !runtime_aborted(dotnet, &crashed->stack)) {
        return;
    }
    uint64_t thread = find_thread(dotnet, crashed);
    uint64_t last_thrown = thread + dotnet->layout.thread.last_thrown;
    uint64_t exception = thread ? follow_handle(memory, last_thrown) : 0;
    const char *type = dotnet_type_name(dotnet, dotnet_type_of(memory, exception), arena);
    if (!type) {
        return;
    }
    /* For a fatal error the runtime stores an exception that was never thrown, and sets a flag. */
    bool is_fatal = peek_unsigned(memory, last_thrown + POINTER_SIZE, 4) != 0;
    if (is_fatal && strcmp(type, "System.StackOverflowException") == 0) {
        cause->kind = CAUSE_STACK_OVERFLOW;
    } else if (strcmp(cause->kind, CAUSE_ABORT) != 0) {
        return; /* a fault in native code says more */
    } else if (is_fatal && strcmp(type, "System.ExecutionEngineException") == 0) {
        cause->kind = CAUSE_FATAL_ERROR;
    } else {
        cause->kind = CAUSE_EXCEPTION;
        cause->type = type;
        cause->message = read_string(memory, peek_word(memory, exception + EXCEPTION_MESSAGE),
                                     CAUSE_MESSAGE_LIMIT + 1, arena);
    }
}
