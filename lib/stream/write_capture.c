/* The records that btsnap writes. */
#include "stream/finished_frames.h"
#include "stream/pack.h"
#include "stream/waits.h"

/* Readers move a record that straddles their buffers, so memory records are kept small. */
enum { MEMORY_RECORD_SIZE = 128 * KIB, RANGE_OVERHEAD = 16 };

static void pack_objects(struct stream_writer *writer, const char *key, const struct field *fields,
                         const void *objects, size_t size, size_t first, size_t end)
{
    pack_list(writer, key, end - first);
    for (size_t i = first; i < end; i++) {
        pack_fields(writer, fields, (const char *)objects + i * size, 0);
    }
}

/* A record that is a list under its own name: the items of a vector from `first` on, if any. */
#define WRITE_LIST(writer, type, fields, vector, first)                                            \
    write_list(writer, type, fields, (vector)->items, sizeof(*(vector)->items), first,             \
               (vector)->count)

static void write_list(struct stream_writer *writer, enum record_type type,
                       const struct field *fields, const void *objects, size_t size, size_t first,
                       size_t end)
{
    if (first < end) {
        pack_record_of(writer, type, 1);
        pack_objects(writer, record_type_name(type), fields, objects, size, first, end);
    }
}

static void write_header(struct stream_writer *writer, const struct snapshot *snapshot)
{
    pack_record(writer, RECORD_HEADER);
    pack_fields(writer, header_fields, snapshot, snapshot->delta ? 2 : 3);
    pack_string(writer, "version");
    pack_u64(writer, STREAM_VERSION);
    if (snapshot->delta) {
        pack_string(writer, "base");
        pack_u64(writer, snapshot->sequence - 1);
        return;
    }
    pack_list(writer, "register_names", snapshot->arch->register_count);
    for (size_t slot = 0; slot < snapshot->arch->register_count; slot++) {
        pack_string(writer, snapshot->arch->register_names[slot]);
    }
    pack_objects(writer, "runtimes", runtime_fields, snapshot->runtimes.items,
                 sizeof(struct runtime_summary), 0, snapshot->runtimes.count);
}

static void write_code(struct stream_writer *writer, const struct snapshot *snapshot)
{
    const struct mappings *mappings = &snapshot->mappings;
    size_t count = 0;
    for (size_t i = 0; i < mappings->count; i++) {
        count += (mappings->items[i].flags & MAPPING_EXECUTE) != 0;
    }
    size_t start = writer->packed.count;
    pack_record_of(writer, RECORD_CODE, 1);
    pack_list(writer, "ranges", count);
    for (size_t i = 0; i < mappings->count; i++) {
        if (mappings->items[i].flags & MAPPING_EXECUTE) {
            pack_array(writer, 2);
            pack_u64(writer, mappings->items[i].start);
            pack_u64(writer, mappings->items[i].end);
        }
    }
    uint64_t hash = bytes_hash(
        (struct bytes){(uint8_t *)writer->packed.items + start, writer->packed.count - start});
    if (snapshot->delta && hash == writer->code_hash) {
        writer->packed.count = start;
    }
    writer->code_hash = hash;
}

static void write_thread_registers(struct stream_writer *writer, const struct thread *thread,
                                   size_t index)
{
    pack_array(writer, 4);
    pack_u64(writer, index);
    pack_registers(writer, &thread->registers);
    pack_u64(writer, thread->thread_pointer);
    size_t argument_count = thread->syscall ? SYSCALL_ARGUMENT_COUNT : 0;
    pack_array(writer, argument_count);
    for (size_t i = 0; i < argument_count; i++) {
        pack_u64(writer, thread->syscall_arguments[i]);
    }
}

static void write_threads(struct stream_writer *writer, const struct snapshot *snapshot)
{
    size_t changed = 0;
    pack_record_of(writer, RECORD_THREADS, 1);
    pack_list(writer, "threads", snapshot->threads.count);
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct thread *thread = &snapshot->threads.items[i];
        if (thread->carried) {
            pack_i64(writer, thread->tid);
        } else {
            pack_fields(writer, thread_fields, thread, 0);
            changed++;
        }
    }
    pack_record_of(writer, RECORD_REGISTERS, 1);
    pack_list(writer, "threads", changed);
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        if (!snapshot->threads.items[i].carried) {
            write_thread_registers(writer, &snapshot->threads.items[i], i);
        }
    }
}

static void write_memory_record(struct stream_writer *writer, struct range_list *batch)
{
    pack_record_of(writer, RECORD_MEMORY, 1);
    pack_list(writer, "ranges", batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        const struct range *range = &batch->items[i];
        pack_array(writer, range->kind == RANGE_BYTES ? 2 : 3);
        pack_u64(writer, range->address);
        if (range->kind == RANGE_BYTES) {
            msgpack_pack_bin(PACKER(writer), range->size);
            stream_write_raw(writer, (struct bytes){range->data, range->size});
        } else {
            pack_u64(writer, range->size);
            pack_string(writer, range->kind == RANGE_ZEROS ? "zeros" : "unmapped");
        }
    }
    batch->count = 0;
}

static bool page_is_zero(struct range range, uint64_t offset)
{
    size_t size = memory_left_in_page(range.address + offset, range.size - offset);
    return size == MEMORY_PAGE_SIZE && bytes_are_zero((struct bytes){range.data + offset, size});
}

/* Takes the range's first run of pages that are all zero, or all not. */
static struct range take_run(struct range *range)
{
    struct range run = *range;
    run.size = min_u64(range->size, STREAM_FILL_LIMIT);
    if (range->kind == RANGE_BYTES) {
        bool zero = page_is_zero(*range, 0);
        uint64_t size = 0;
        do {
            size += memory_left_in_page(run.address + size, run.size - size);
        } while (size < run.size && page_is_zero(run, size) == zero);
        run.size = size;
        run.kind = zero ? RANGE_ZEROS : RANGE_BYTES;
        range->data += size;
    }
    range->address += run.size;
    range->size -= run.size;
    return run;
}

static void write_memory(struct stream_writer *writer, const struct range_list *memory)
{
    struct range_list batch = {0};
    uint64_t batch_size = 0;
    for (size_t i = 0; i < memory->count; i++) {
        for (struct range rest = memory->items[i]; rest.size > 0;) {
            struct range run = take_run(&rest);
            VECTOR_PUSH(&batch, run);
            batch_size += RANGE_OVERHEAD + (run.kind == RANGE_BYTES ? run.size : 0);
            if (batch_size >= MEMORY_RECORD_SIZE) {
                write_memory_record(writer, &batch);
                batch_size = 0;
            }
        }
    }
    if (batch.count > 0) {
        write_memory_record(writer, &batch);
    }
    VECTOR_DEINIT(&batch);
}

void stream_write_cause(struct stream_writer *writer, const struct snapshot *snapshot)
{
    struct cause cause = snapshot->cause;
    if (snapshot->memory_dropped) {
        cause.message = cause.path = NULL;
    }
    if (cause.kind) {
        pack_record(writer, RECORD_CAUSE);
        pack_fields(writer, cause_fields, &cause, 0);
    }
}

void stream_write_input(struct stream_writer *writer, const struct snapshot *snapshot)
{
    if (snapshot->input) {
        pack_record_of(writer, RECORD_INPUT, 1);
        pack_string(writer, "path");
        pack_string(writer, snapshot->input);
    }
}

void stream_write_capture(struct stream_writer *writer, const struct snapshot *snapshot,
                          const struct range_list *memory)
{
    write_header(writer, snapshot);
    if (!snapshot->delta) {
        WRITE_LIST(writer, RECORD_MODULES, module_fields, &snapshot->modules, 0);
        writer->companion_count = 0;
    }
    write_code(writer, snapshot);
    write_threads(writer, snapshot);
    stream_write_walked(writer, snapshot);
    stream_write_kernel(writer, snapshot);
    stream_write_waits(writer, snapshot);
    stream_write_arguments(writer, snapshot);
    write_memory(writer, memory);
    WRITE_LIST(writer, RECORD_FACTS, fact_fields, &snapshot->facts, snapshot->facts_in_base);
    WRITE_LIST(writer, RECORD_COMPANIONS, companion_fields, &snapshot->companions,
               writer->companion_count);
    writer->companion_count = snapshot->companions.count;
    stream_write_tasks(writer, snapshot);
    stream_write_cause(writer, snapshot);
    if (!snapshot->delta) {
        stream_write_input(writer, snapshot);
    }
}
