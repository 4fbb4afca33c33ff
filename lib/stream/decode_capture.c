/* Decodes the records that btsnap writes. */
#include "stream/unpack.h"

static void start_full(struct decoder *decoder, const msgpack_object *body)
{
    struct snapshot *snapshot = decoder->snapshot;
    snapshot_clear(snapshot);
    ranges_clear(&decoder->memory);
    unpack_fields(decoder, body, header_fields, snapshot);
    snapshot->arch = snapshot->arch_name ? arch_by_name(snapshot->arch_name) : NULL;
    decoder->memory.memory.encoding = snapshot->arch ? snapshot->arch->encoding : LITTLE_ENDIAN_64;
    snapshot->memory = &decoder->memory.memory;

    msgpack_object_array runtimes = unpack_list(decoder, body, "runtimes");
    for (size_t i = 0; i < runtimes.size && !decoder->problem; i++) {
        struct runtime_summary runtime;
        unpack_fields(decoder, &runtimes.ptr[i], runtime_fields, &runtime);
        unpack_require(decoder, runtime.name);
        VECTOR_PUSH(&snapshot->runtimes, runtime);
    }
}

static void start_delta(struct decoder *decoder, const msgpack_object *body)
{
    struct snapshot *snapshot = decoder->snapshot;
    bool has_base = snapshot->stages != 0 &&
                    snapshot->sequence == unpack_u64(decoder, unpack_key(decoder, body, "base")) &&
                    snapshot->pid == unpack_i64(decoder, unpack_key(decoder, body, "pid"));
    if (!has_base) {
        unpack_fail(decoder,
                    "a delta snapshot lacks its base: keep the stream from a full snapshot on");
    }
    unpack_fields(decoder, body, header_fields, snapshot);
    snapshot->cause = (struct cause){0};
    task_list_clear(&snapshot->tasks);
    snapshot->facts_in_base = snapshot->facts.count;
    snapshot->new_symbols.count = 0;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        snapshot->threads.items[i].carried = true;
    }
}

void decode_header(struct decoder *decoder, const msgpack_object *body)
{
    if (unpack_u64(decoder, unpack_key(decoder, body, "version")) != STREAM_VERSION) {
        unpack_fail(decoder,
                    "the format version is not one that this release reads: upgrade btkit");
        return;
    }
    const msgpack_object *delta = unpack_key(decoder, body, "delta");
    if (unpack_is(decoder, delta, MSGPACK_OBJECT_BOOLEAN) && delta->via.boolean) {
        start_delta(decoder, body);
    } else {
        start_full(decoder, body);
    }
    unpack_require(decoder, decoder->snapshot->arch_name);
    decoder->snapshot->stages = 1U << STAGE_CAPTURE;
}

void decode_modules(struct decoder *decoder, const msgpack_object *body)
{
    struct snapshot *snapshot = decoder->snapshot;
    if (snapshot->delta || snapshot->modules.count > 0) {
        unpack_fail(decoder, "modules are listed twice");
    }
    msgpack_object_array modules = unpack_list(decoder, body, "modules");
    for (size_t i = 0; i < modules.size && !decoder->problem; i++) {
        struct module module;
        unpack_fields(decoder, &modules.ptr[i], module_fields, &module);
        unpack_require(decoder, module.path);
        VECTOR_PUSH(&snapshot->modules, module);
    }
    VECTOR_SORT_BY_KEY(&snapshot->modules);
}

void decode_code(struct decoder *decoder, const msgpack_object *body)
{
    struct mappings *mappings = &decoder->snapshot->mappings;
    msgpack_object_array ranges = unpack_list(decoder, body, "ranges");
    mappings->count = 0;
    for (size_t i = 0; i < ranges.size && !decoder->problem; i++) {
        msgpack_object_array range = unpack_array(decoder, &ranges.ptr[i]);
        VECTOR_PUSH(mappings, (struct mapping){
                                  .start = unpack_u64(decoder, unpack_item(range, 0)),
                                  .end = unpack_u64(decoder, unpack_item(range, 1)),
                                  .flags = MAPPING_READ | MAPPING_EXECUTE,
                              });
    }
}

static bool is_carried(const msgpack_object *entry)
{
    return entry->type != MSGPACK_OBJECT_MAP;
}

/* In most deltas every carried thread keeps its place, and nothing needs to be copied. */
static bool carried_in_place(struct decoder *decoder, msgpack_object_array entries)
{
    const struct snapshot *snapshot = decoder->snapshot;
    for (size_t i = 0; i < entries.size; i++) {
        if (is_carried(&entries.ptr[i]) &&
            (i >= snapshot->threads.count ||
             snapshot->threads.items[i].tid != unpack_i64(decoder, &entries.ptr[i]))) {
            return false;
        }
    }
    return true;
}

static void move_carried(struct decoder *decoder, msgpack_object_array entries)
{
    struct snapshot *snapshot = decoder->snapshot;
    CLEANUP(map_deinit) struct map by_tid = {0};
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        *map_slot(&by_tid, (uint64_t)snapshot->threads.items[i].tid) = &snapshot->threads.items[i];
    }
    struct thread *moved = allocate_zeroed(entries.size, sizeof(*moved));
    for (size_t i = 0; i < entries.size; i++) {
        if (!is_carried(&entries.ptr[i])) {
            continue;
        }
        const struct thread *old = map_get(&by_tid, (uint64_t)unpack_i64(decoder, &entries.ptr[i]));
        if (old) {
            moved[i] = *old;
        } else {
            unpack_fail(decoder, "a thread is carried over from a base that lacks it");
        }
    }
    free(snapshot->threads.items);
    snapshot->threads.items = moved;
    snapshot->threads.capacity = entries.size;
}

void decode_threads(struct decoder *decoder, const msgpack_object *body)
{
    struct snapshot *snapshot = decoder->snapshot;
    msgpack_object_array entries = unpack_list(decoder, body, "threads");
    if (entries.size > STREAM_THREAD_LIMIT) {
        unpack_fail(decoder, "a snapshot is over the limit of 1,048,576 threads");
        return;
    }
    if (!carried_in_place(decoder, entries)) {
        move_carried(decoder, entries);
    }
    /* So that an id which a damaged stream repeats always leads to the same thread. */
    snapshot->thread_places[false].count = snapshot->thread_places[true].count = 0;
    snapshot->threads.count = 0;
    VECTOR_RESERVE(&snapshot->threads, entries.size);
    snapshot->threads.count = entries.size;
    for (size_t i = 0; i < entries.size; i++) {
        if (!is_carried(&entries.ptr[i])) {
            snapshot->threads.items[i] = (struct thread){0};
            unpack_fields(decoder, &entries.ptr[i], thread_fields, &snapshot->threads.items[i]);
        }
    }
}

void decode_registers(struct decoder *decoder, const msgpack_object *body)
{
    msgpack_object_array entries = unpack_list(decoder, body, "threads");
    for (size_t i = 0; i < entries.size; i++) {
        msgpack_object_array entry = unpack_array(decoder, &entries.ptr[i]);
        struct thread *thread = unpack_thread(decoder, unpack_item(entry, 0));
        if (!thread) {
            return;
        }
        unpack_registers(decoder, unpack_item(entry, 1), &thread->registers);
        thread->thread_pointer = unpack_u64(decoder, unpack_item(entry, 2));
        msgpack_object_array arguments = unpack_array(decoder, unpack_item(entry, 3));
        for (size_t j = 0; j < SYSCALL_ARGUMENT_COUNT; j++) {
            thread->syscall_arguments[j] = unpack_u64(decoder, unpack_item(arguments, j));
        }
    }
}

void decode_memory(struct decoder *decoder, const msgpack_object *body)
{
    msgpack_object_array ranges = unpack_list(decoder, body, "ranges");
    for (size_t i = 0; i < ranges.size; i++) {
        msgpack_object_array items = unpack_array(decoder, &ranges.ptr[i]);
        struct range range = {.address = unpack_u64(decoder, unpack_item(items, 0))};
        if (unpack_item(items, 1)->type == MSGPACK_OBJECT_BIN) {
            struct bytes bytes = unpack_bytes(decoder, unpack_item(items, 1));
            range.data = bytes.data;
            range.size = bytes.size;
        } else {
            struct bytes fill = unpack_bytes(decoder, unpack_item(items, 2));
            range.kind = bytes_equal(fill, bytes_of_string("zeros")) ? RANGE_ZEROS : RANGE_UNMAPPED;
            range.size = unpack_u64(decoder, unpack_item(items, 1));
            if (range.size > STREAM_FILL_LIMIT) {
                unpack_fail(decoder, "a range with no bytes is over the limit of 64 KiB");
                return;
            }
        }
        ranges_add(&decoder->memory, range);
    }
}

void decode_facts(struct decoder *decoder, const msgpack_object *body)
{
    msgpack_object_array facts = unpack_list(decoder, body, "facts");
    for (size_t i = 0; i < facts.size && !decoder->problem; i++) {
        struct fact fact;
        unpack_fields(decoder, &facts.ptr[i], fact_fields, &fact);
        unpack_require(decoder, fact.key);
        if (fact.key) {
            snapshot_add_fact(decoder->snapshot, fact);
        }
    }
}

void decode_cause(struct decoder *decoder, const msgpack_object *body)
{
    unpack_fields(decoder, body, cause_fields, &decoder->snapshot->cause);
    unpack_require(decoder, decoder->snapshot->cause.kind);
}

void decode_input(struct decoder *decoder, const msgpack_object *body)
{
    decoder->snapshot->input = unpack_string(decoder, unpack_key(decoder, body, "path"));
}

void decode_companions(struct decoder *decoder, const msgpack_object *body)
{
    msgpack_object_array companions = unpack_list(decoder, body, "companions");
    for (size_t i = 0; i < companions.size && !decoder->problem; i++) {
        struct companion companion;
        unpack_fields(decoder, &companions.ptr[i], companion_fields, &companion);
        unpack_require(decoder, companion.path);
        unpack_require(decoder, companion.id);
        VECTOR_PUSH(&decoder->snapshot->companions, companion);
    }
}
