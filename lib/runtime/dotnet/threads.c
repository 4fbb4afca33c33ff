/* What the runtime knows of a thread: its name, the monitor that it waits for, what it threw. */
#include "assembly/trace_names.h"
#include "base/text.h"
#include "runtime/dotnet/dotnet.h"
#include "runtime/native.h"

/* object.h and methodtable.h, 8 to 10 */
enum { THREAD_OBJECT_NAME = 24, EXCEPTION_MESSAGE = 16, STRING_LENGTH = 8, STRING_TEXT = 12 };
enum { TYPE_MARK_BITS = 7, TYPE_FLAGS2 = 8, TYPE_ROW_SHIFT = 8, TYPE_8_ROW_SHIFT = 16 };
#define STRING_TYPE_FLAGS 0x80000002U

/* DebugBlockingItem (debugdebugger.h and threaddebugblockinginfo.h), AwareLock and SyncTableEntry
 * (syncblk.h), 8 to 10 */
enum { ITEM_LOCK = 0, ITEM_KIND = 16, ITEM_TIMEOUT = 20, ITEM_IS_ENTERING = 0 };
enum { LOCK_STATE = 0, LOCK_OWNER = 16, LOCK_INDEX = 28, LOCK_IS_HELD = 1, INDEX_MASK = 0x3ffffff };
enum { SYNC_ENTRY_SIZE = 16, SYNC_ENTRY_OBJECT = 8 };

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
    struct cursor value = cursor_over(
        target_changing_fact_at(dotnet->target, "dotnet.thread", query.id, search_thread, &query),
        LITTLE_ENDIAN_64);
    return cursor_u64(&value);
}

static uint64_t type_of(struct memory *memory, uint64_t object)
{
    return object ? peek_word(memory, object) & ~(uint64_t)TYPE_MARK_BITS : 0;
}

/* Its first `limit` characters. A collection may have moved it, so its type is checked. */
static const char *read_string(struct memory *memory, uint64_t object, size_t limit,
                               struct arena *arena)
{
    if (object == 0 || peek_unsigned(memory, type_of(memory, object), 4) != STRING_TYPE_FLAGS) {
        return NULL;
    }
    size_t length = min_u64(peek_unsigned(memory, object + STRING_LENGTH, 4), limit);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    text_append_utf16(&text, memory_copy(memory, arena, object + STRING_TEXT, 2 * length), false);
    return text.count > 0 ? arena_text(arena, text.items, text.count) : NULL;
}

static const char *type_name(struct dotnet *dotnet, uint64_t type, struct arena *arena)
{
    bool is_narrow = dotnet->layout.version == 8;
    uint32_t row = (uint32_t)peek_unsigned(dotnet->target->memory, type + TYPE_FLAGS2, 4) >>
                   (is_narrow ? TYPE_8_ROW_SHIFT : TYPE_ROW_SHIFT);
    if (type == 0 || row == 0 || (is_narrow && row == UINT16_MAX)) {
        return NULL;
    }
    return trace_type_name(&dotnet_image_of_type(dotnet, type)->metadata, row, arena);
}

/* A thread that blocks on a monitor links a record on its stack to its Thread, for debuggers. */
static struct wait_info read_wait(const struct dotnet *dotnet, const struct thread *thread,
                                  uint64_t address, uint64_t *lock)
{
    struct target *target = dotnet->target;
    struct probe probe = {.memory = target->memory, .failed = !native_is_in_futex(thread)};
    uint64_t item = probe_word(&probe, address + dotnet->layout.thread.blocking_item);
    if (item < registers_get(&thread->registers, target->arch->sp) || item == 0 ||
        probe_u32(&probe, item + ITEM_KIND) != ITEM_IS_ENTERING) {
        return (struct wait_info){0};
    }
    *lock = probe_word(&probe, item + ITEM_LOCK);
    bool is_held = probe_u32(&probe, *lock + LOCK_STATE) & LOCK_IS_HELD;
    struct wait_info wait = {
        .kind = "monitor",
        .owner = is_held ? probe_u32(&probe, *lock + LOCK_OWNER) : 0,
        .timed = probe_u32(&probe, item + ITEM_TIMEOUT) != UINT32_MAX,
    };
    return probe.failed ? (struct wait_info){0} : wait;
}

/* A monitor's owner is read in the pause, so that all owners are of one instant. */
void dotnet_observe(void *state, const struct thread *thread)
{
    const struct dotnet *dotnet = state;
    const uint64_t *address = map_get(&dotnet->threads, (uint64_t)thread_own_id(thread));
    uint64_t lock;
    if (address) {
        read_wait(dotnet, thread, *address, &lock);
    }
}

static void describe_wait(struct dotnet *dotnet, const struct thread *thread, uint64_t address,
                          struct description *description)
{
    struct memory *memory = dotnet->target->memory;
    uint64_t lock = 0;
    struct wait_info wait = read_wait(dotnet, thread, address, &lock);
    if (!wait.kind) {
        return;
    }
    /* The table of all monitors both proves that this is one, and leads to its object. */
    uint64_t entry = peek_word(memory, dotnet->layout.sync_table) +
                     (peek_unsigned(memory, lock + LOCK_INDEX, 4) & INDEX_MASK) * SYNC_ENTRY_SIZE;
    if (peek_word(memory, entry) != lock) {
        return;
    }
    const struct snapshot *snapshot = dotnet->target->snapshot;
    const struct thread *owner = snapshot_find_thread_by_own_id(snapshot, wait.owner);
    wait.owner = owner ? owner->tid : thread->inner_tid ? 0 : wait.owner;
    wait.address = peek_word(memory, entry + SYNC_ENTRY_OBJECT);
    wait.type = type_name(dotnet, type_of(memory, wait.address), description->arena);
    description->thread->wait = wait;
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
    describe_wait(dotnet, thread, address, description);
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
    const char *type = type_name(dotnet, type_of(memory, exception), arena);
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
