#include "runtime/hotspot/virtual/virtual_thread.h"

#include "runtime/hotspot/unwind/continuation.h"

enum { OBJECT_SIZE_GUESS = 128, NESTING_LIMIT = 16 };

/*
 * java/lang/VirtualThread.java, JDK 21 and 25. The numbers differ even between updates, so they are
 * read from the constants of these names.
 */
static const struct {
    const char *name;
    uint16_t status;
} states[] = {
    {"NEW", STATUS_TERMINATED},
    {"TERMINATED", STATUS_TERMINATED},
    {"STARTED", STATUS_ALIVE},
    {"RUNNABLE", STATUS_ALIVE},
    {"UNPARKED", STATUS_ALIVE},
    {"YIELDED", STATUS_ALIVE},
    {"UNBLOCKED", STATUS_ALIVE},
    {"PARKED", STATUS_PARKED},
    {"TIMED_PARKED", STATUS_PARKED | STATUS_TIMED},
    {"BLOCKED", STATUS_BLOCKED},
    {"WAIT", STATUS_IN_WAIT},
    {"TIMED_WAIT", STATUS_IN_WAIT | STATUS_TIMED},
};

static bool read_states(struct virtual_reader *reader, uint64_t class)
{
    struct hotspot *vm = &reader->heap->vm;
    bool knows_parked = false;
    memset(reader->statuses, 0, sizeof(reader->statuses));
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        uint64_t address = hotspot_static_field(vm, class, states[i].name);
        uint64_t value;
        if (address && memory_read_unsigned(vm->memory, address, 4, &value) &&
            value < VIRTUAL_STATE_LIMIT) {
            reader->statuses[value] = states[i].status;
            knows_parked |= states[i].status == STATUS_PARKED;
            reader->tells_timed |= (states[i].status & STATUS_TIMED) != 0;
        }
    }
    return knows_parked;
}

bool virtual_reader_init(struct virtual_reader *reader, struct heap_reader *heap,
                         struct lock_owners *owners, uint64_t class)
{
    *reader = (struct virtual_reader){.heap = heap, .owners = owners};
    bool known = false;
    for (struct heap_attempt attempt = {0}; heap_reader_try(heap, &attempt);) {
        known = read_states(reader, class);
    }
    return known;
}

void virtual_reader_deinit(struct virtual_reader *reader)
{
    buffer_deinit(&reader->key);
    VECTOR_DEINIT(&reader->held_keys);
}

static uint64_t announce_object(struct virtual_reader *reader, uint64_t address)
{
    task_reader_announce(reader->heap->tasks, address, address ? OBJECT_SIZE_GUESS : 0);
    return address;
}

/* What the frames take, with the two words below them and the arguments above. */
static struct extent used_part(const struct java_chunk *chunk)
{
    uint64_t start = chunk->sp - LINK_SIZE;
    return (struct extent){start, min_u64(chunk->stack.end - start, COPY_LIMIT)};
}

void virtual_reader_announce(struct virtual_reader *reader, uint64_t *threads, size_t count)
{
    struct hotspot *vm = &reader->heap->vm;
    for (size_t i = 0; i < count; i++) {
        announce_object(reader, threads[i]);
    }
    for (size_t i = 0; i < count; i++) {
        struct java_object thread = hotspot_object(vm, threads[i]);
        announce_object(reader, hotspot_get_reference(vm, thread, FIELD_THREAD_NAME));
        announce_object(reader, hotspot_get_reference(vm, thread, FIELD_THREAD_BLOCKER));
        announce_object(reader, hotspot_get_integer(vm, thread, FIELD_VIRTUAL_WAITER));
        threads[i] =
            announce_object(reader, hotspot_get_reference(vm, thread, FIELD_VIRTUAL_CONTINUATION));
    }
    for (size_t i = 0; i < count; i++) {
        threads[i] =
            announce_object(reader, hotspot_get_reference(vm, hotspot_object(vm, threads[i]),
                                                          FIELD_CONTINUATION_TAIL));
    }
    for (size_t i = 0; i < count; i++) {
        struct java_chunk chunk;
        if (hotspot_chunk_read(vm, hotspot_object(vm, threads[i]), &chunk)) {
            task_reader_announce(reader->heap->tasks, used_part(&chunk).address,
                                 used_part(&chunk).size);
        }
    }
}

/* The ObjectWaiter's layout is not exported, so it must be seen to lead back to the thread. */
static uint64_t monitor_of(struct hotspot *vm, struct java_object thread)
{
    uint64_t waiter = hotspot_get_integer(vm, thread, FIELD_VIRTUAL_WAITER);
    return waiter && layout_has(vm->layout.waiter.monitor) &&
                   hotspot_root(vm, waiter + vm->layout.waiter.virtual_thread).address ==
                       thread.address
               ? hotspot_word(vm, waiter + vm->layout.waiter.monitor)
               : 0;
}

struct java_wait virtual_reader_wait(struct virtual_reader *reader, struct java_object thread,
                                     uint64_t status)
{
    struct hotspot *vm = &reader->heap->vm;
    /* One that has been unblocked is runnable, but has yet to take the monitor. */
    uint64_t monitor = status & STATUS_PARKED ? 0 : monitor_of(vm, thread);
    if (monitor) {
        return hotspot_wait_on_monitor(vm, reader->owners->arena, monitor,
                                       status & STATUS_IN_WAIT ? status : STATUS_BLOCKED);
    }
    return hotspot_wait_on_blocker(vm, reader->owners->arena, thread, status);
}

struct stack_walk {
    struct virtual_reader *reader;
    struct method_describer methods;
    const struct java_method *outermost;
    bool is_timed;
};

/* A java_frame_visitor. */
static void identify_frame(void *context, const struct java_frame *frame)
{
    struct stack_walk *walk = context;
    struct buffer *key = &walk->reader->key;
    size_t start = key->count;
    hotspot_identify_methods(&walk->methods, frame, key);
    for (size_t at = start + sizeof(uint64_t); at < key->count; at += sizeof(struct java_object)) {
        struct java_object held;
        memcpy(&held, key->items + at, sizeof(held));
        uint64_t held_key = lock_owners_key(walk->reader->owners, held.address);
        if (held_key) {
            VECTOR_PUSH(&walk->reader->held_keys, held_key);
        }
    }
}

/* A java_frame_visitor. */
static void describe_frame(void *context, const struct java_frame *frame)
{
    struct stack_walk *walk = context;
    hotspot_describe_methods(&walk->methods, frame);
    walk->outermost = frame->method;
}

/* Sets `parent` to the next chunk. */
static bool walk_chunk(struct stack_walk *walk, uint64_t address, java_frame_visitor *visit,
                       uint64_t *parent)
{
    struct heap_reader *heap = walk->reader->heap;
    struct java_object object = hotspot_object(&heap->vm, address);
    struct java_chunk chunk;
    heap_reader_copy(heap, (struct extent){object.address, object.class->instance_size});
    *parent = hotspot_get_reference(&heap->vm, object, FIELD_CHUNK_PARENT);
    if (!hotspot_chunk_read(&heap->vm, object, &chunk)) {
        return false;
    }
    heap_reader_copy(heap, used_part(&chunk));
    return hotspot_chunk_walk(&chunk, visit, walk);
}

/* A continuation that it has entered in turn comes first. */
static bool walk_continuation(struct stack_walk *walk, struct java_object continuation,
                              java_frame_visitor *visit, unsigned nesting)
{
    struct hotspot *vm = &walk->reader->heap->vm;
    uint64_t child = hotspot_get_reference(vm, continuation, FIELD_CONTINUATION_CHILD);
    if (child && (nesting == NESTING_LIMIT ||
                  !walk_continuation(walk, hotspot_object(vm, child), visit, nesting + 1))) {
        return false;
    }
    struct cycle_guard guard = {0};
    for (uint64_t chunk = hotspot_get_reference(vm, continuation, FIELD_CONTINUATION_TAIL);
         chunk;) {
        if (cycle_guard_trips(&guard, chunk) || !walk_chunk(walk, chunk, visit, &chunk)) {
            return false;
        }
    }
    return hotspot_has_field(continuation, FIELD_CONTINUATION_TAIL);
}

/* A java_frame_visitor. */
static void look_for_timeout(void *context, const struct java_frame *frame)
{
    struct stack_walk *walk = context;
    struct hotspot *vm = &walk->reader->heap->vm;
    struct java_scope own;
    struct scopes scopes = hotspot_scopes_of_frame(vm, frame, &own);
    for (size_t i = 0; i < scopes.count; i++) {
        struct java_method *method = scopes.items[i].method;
        walk->is_timed |= hotspot_method_name(vm, walk->reader->owners->arena, method) &&
                          strcmp(method->function, "java.lang.VirtualThread.parkNanos") == 0;
    }
}

uint64_t virtual_reader_status(struct virtual_reader *reader, struct java_object thread)
{
    enum { SUSPENDED = 0x100 }; /* by a debugger */
    struct hotspot *vm = &reader->heap->vm;
    uint64_t state = hotspot_get_integer(vm, thread, FIELD_VIRTUAL_STATE) & ~(uint64_t)SUSPENDED;
    uint64_t status = state < VIRTUAL_STATE_LIMIT ? reader->statuses[state] : 0;
    if (status != STATUS_PARKED || reader->tells_timed) {
        return status;
    }
    struct stack_walk walk = {.reader = reader};
    bool whole = walk_continuation(
        &walk, hotspot_get_object(vm, thread, FIELD_VIRTUAL_CONTINUATION), look_for_timeout, 0);
    heap_reader_set_window(reader->heap, 0, (struct bytes){0});
    return whole && !walk.is_timed ? status : status | STATUS_TIMED;
}

void virtual_reader_frames(struct virtual_reader *reader, struct java_object thread,
                           const struct java_wait *wait, struct task_draft *draft)
{
    struct hotspot *vm = &reader->heap->vm;
    struct java_object continuation = hotspot_get_object(vm, thread, FIELD_VIRTUAL_CONTINUATION);
    struct stack_walk start = {
        .reader = reader,
        .methods = {vm, &draft->description, .awaited = wait->monitor ? wait->object.address : 0},
    };
    struct stack_walk walk = start;
    reader->key.count = reader->held_keys.count = 0;
    bool whole = walk_continuation(&walk, continuation, identify_frame, 0);
    buffer_append(&reader->key, &whole, sizeof(whole));
    if (!draft->description.options.variables &&
        task_reader_reuse_stack(reader->heap->tasks, buffer_bytes(&reader->key))) {
        return;
    }
    walk = start;
    whole = walk_continuation(&walk, continuation, describe_frame, 0);
    /* One that has never run has no frames. */
    const char *root = walk.outermost ? walk.outermost->function : NULL;
    if (!whole ||
        (walk.outermost && (!root || strcmp(root, "jdk.internal.vm.Continuation.enter") != 0))) {
        draft->description.thread->end = END_BAD_MANAGED_FRAME;
    }
}
