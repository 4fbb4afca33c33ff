#include "stream/reader.h"

#include "stream/finished_frames.h"
#include "stream/unpack.h"
#include "stream/waits.h"

/* A small stream stays in the heap's small pages, and a middling one in its first huge page. */
enum { FIRST_CHUNK_SIZE = 160 * KIB, SECOND_CHUNK_SIZE = 1280 * KIB, ZONE_SIZE = 32 * KIB };

static const char magic[] = "\x92\xa6"
                            "btsnap";

struct chunk {
    uint8_t *data;
    size_t capacity;
};

/* Records that are kept stay where they were read, so a full chunk is retired, not grown. */
struct stream_reader_state {
    struct input *input; /* NULL for a stream in memory */
    struct bytes fed;    /* what is left of the bytes that were fed */
    unsigned parts;
    struct bytes unread;
    uint64_t offset; /* of `unread`, in the stream */
    bool in_snapshot;
    struct chunk chunk, spare;
    VECTOR(struct chunk) retired;
    msgpack_zone zone;
    struct decoder decoder;
};

static const struct {
    record_decoder *decode;
    unsigned part; /* zero for what is always decoded */
} decoders[RECORD_TYPE_COUNT] = {
    [RECORD_HEADER] = {decode_header, 0},
    [RECORD_MODULES] = {decode_modules, 0},
    [RECORD_CODE] = {decode_code, 0},
    [RECORD_THREADS] = {decode_threads, 0},
    [RECORD_COMPANIONS] = {decode_companions, 0},
    [RECORD_CAUSE] = {decode_cause, 0},
    [RECORD_INPUT] = {decode_input, 0},
    [RECORD_WAITS] = {decode_waits, 0},
    [RECORD_ARGUMENTS] = {decode_arguments, 0},
    [RECORD_REGISTERS] = {decode_registers, STREAM_REGISTERS},
    [RECORD_WALKED] = {decode_walked, STREAM_REGISTERS},
    [RECORD_KERNEL] = {decode_kernel, STREAM_SYMBOLS},
    [RECORD_MEMORY] = {decode_memory, STREAM_MEMORY},
    [RECORD_FACTS] = {decode_facts, STREAM_MEMORY},
    [RECORD_TASK_STACKS] = {decode_task_stacks, STREAM_STACKS},
    [RECORD_TASKS] = {decode_tasks, STREAM_MANAGED},
    [RECORD_STACK] = {decode_stack, STREAM_STACKS},
    [RECORD_MANAGED] = {decode_managed, STREAM_MANAGED},
    [RECORD_SYMBOLS] = {decode_symbols, STREAM_SYMBOLS},
};

static bool starts_like_stream(struct bytes head)
{
    return head.size > 0 && memcmp(head.data, magic, min_u64(head.size, sizeof(magic) - 1)) == 0;
}

bool stream_recognize(const struct input *input)
{
    return starts_like_stream((struct bytes){input->head, input->head_size});
}

void stream_reader_init(struct stream_reader *reader, struct input *input, unsigned parts)
{
    struct stream_reader_state *state = allocate_zeroed(1, sizeof(*state));
    *reader = (struct stream_reader){.state = state};
    state->input = input;
    state->parts = parts & STREAM_MANAGED ? parts | STREAM_STACKS : parts;
    state->decoder.snapshot = &reader->snapshot;
    ranges_init(&state->decoder.memory, LITTLE_ENDIAN_64);
    if (!msgpack_zone_init(&state->zone, ZONE_SIZE)) {
        out_of_memory();
    }
}

void stream_reader_init_bytes(struct stream_reader *reader, struct bytes stream, unsigned parts)
{
    stream_reader_init(reader, NULL, parts);
    reader->state->unread = stream;
}

void stream_reader_feed(struct stream_reader *reader, struct bytes snapshots)
{
    reader->state->fed = snapshots;
}

static void release_retired(struct stream_reader_state *state)
{
    for (size_t i = 0; i < state->retired.count; i++) {
        free(state->spare.data);
        state->spare = state->retired.items[i];
    }
    state->retired.count = 0;
}

void stream_reader_deinit(struct stream_reader *reader)
{
    struct stream_reader_state *state = reader->state;
    release_retired(state);
    VECTOR_DEINIT(&state->retired);
    free(state->chunk.data);
    free(state->spare.data);
    msgpack_zone_destroy(&state->zone);
    ranges_deinit(&state->decoder.memory);
    free(state);
    VECTOR_DEINIT(&reader->records);
    snapshot_deinit(&reader->snapshot);
}

static void start_chunk(struct stream_reader_state *state)
{
    struct chunk old = state->chunk;
    size_t capacity = !old.data ? FIRST_CHUNK_SIZE
                      : old.capacity == FIRST_CHUNK_SIZE
                          ? SECOND_CHUNK_SIZE
                          : align_up(state->unread.size * 2 + 1, HUGE_PAGE_SIZE);
    if (state->spare.data && state->spare.capacity >= capacity) {
        state->chunk = state->spare;
        state->spare = (struct chunk){0};
    } else {
        state->chunk = (struct chunk){allocate_bulk(capacity), capacity};
    }
    if (old.data) {
        memcpy(state->chunk.data, state->unread.data, state->unread.size);
        VECTOR_PUSH(&state->retired, old);
    }
    state->unread.data = state->chunk.data;
}

/* For a program that keeps no record: one small chunk serves, and stays in the processor's cache.
 */
static void reuse_chunk(struct stream_reader_state *state)
{
    struct chunk *chunk = &state->chunk;
    if (state->unread.size > 0 && state->unread.data != chunk->data) {
        memmove(chunk->data, state->unread.data, state->unread.size);
    }
    if (state->unread.size == chunk->capacity) {
        chunk->capacity = max_u64(chunk->capacity * 2, FIRST_CHUNK_SIZE);
        chunk->data = reallocate(chunk->data, chunk->capacity, 1);
    }
    state->unread.data = chunk->data;
}

static ssize_t take_fed(struct stream_reader_state *state, uint8_t *room, size_t room_size)
{
    size_t size = min_u64(state->fed.size, room_size);
    memcpy(room, state->fed.data, size);
    state->fed = (struct bytes){state->fed.data + size, state->fed.size - size};
    return (ssize_t)size;
}

/* The number of bytes added to `unread`, 0 at the end, or -1. */
static ssize_t read_more(struct stream_reader_state *state, struct error *error)
{
    if (!state->input && state->fed.size == 0) {
        return 0;
    }
    if (!(state->parts & (STREAM_RECORDS | STREAM_MEMORY))) {
        reuse_chunk(state);
    } else if (!state->chunk.data || state->unread.data + state->unread.size ==
                                         state->chunk.data + state->chunk.capacity) {
        start_chunk(state);
    }
    size_t filled = (size_t)(state->unread.data - state->chunk.data) + state->unread.size;
    uint8_t *room = state->chunk.data + filled;
    size_t room_size = state->chunk.capacity - filled;
    ssize_t size = state->input ? input_read(state->input, room, room_size, error)
                                : take_fed(state, room, room_size);
    state->unread.size += size > 0 ? (size_t)size : 0;
    return size;
}

static const char *stream_name(const struct stream_reader_state *state)
{
    return state->input ? state->input->name : "the stream";
}

static enum stream_status fail_at(const struct stream_reader_state *state, uint64_t offset,
                                  const char *problem, struct error *error)
{
    error_set(error, "cannot read %s at byte %" PRIu64 ": %s", stream_name(state), offset, problem);
    return STREAM_FAILED;
}

static enum stream_status input_ended(const struct stream_reader *reader, struct error *error)
{
    const struct stream_reader_state *state = reader->state;
    if (state->in_snapshot || state->unread.size > 0) {
        return fail_at(state, state->offset + state->unread.size, "the stream is cut short", error);
    }
    if (state->offset == 0) {
        error_set(error, "no snapshot in %s: it is empty", stream_name(state));
        return STREAM_FAILED;
    }
    return STREAM_END;
}

/* STREAM_SNAPSHOT here means that `unread` starts with a whole record of `size` bytes. */
static enum stream_status find_record(struct stream_reader *reader, size_t *size,
                                      struct error *error)
{
    struct stream_reader_state *state = reader->state;
    struct record_scan scan = {0};
    for (;;) {
        if (state->offset == 0 && state->unread.size > 0 && !starts_like_stream(state->unread)) {
            error_set(error, "cannot read %s: it is not a btkit stream; btsnap writes one",
                      stream_name(state));
            return STREAM_FAILED;
        }
        enum record_scan_status status = record_scan(&scan, state->unread);
        if (status == RECORD_WHOLE) {
            *size = scan.size;
            return STREAM_SNAPSHOT;
        }
        if (status == RECORD_INVALID) {
            if (state->in_snapshot || !state->input ||
                !input_resume_compressed(state->input, state->unread)) {
                return fail_at(state, state->offset, scan.problem, error);
            }
            state->unread.size = 0;
            scan = (struct record_scan){0};
        }
        ssize_t added = read_more(state, error);
        if (added <= 0) {
            return added < 0 ? STREAM_FAILED : input_ended(reader, error);
        }
    }
}

static void check_stacks(struct decoder *decoder)
{
    const struct snapshot *snapshot = decoder->snapshot;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        if (!snapshot->threads.items[i].stack.end) {
            unpack_fail(decoder, "a thread lacks its stack record");
        }
    }
}

static void decode_record(struct stream_reader *reader, struct record record)
{
    struct stream_reader_state *state = reader->state;
    struct snapshot *snapshot = &reader->snapshot;
    if ((record.type == RECORD_HEADER) == state->in_snapshot) {
        unpack_fail(&state->decoder, record.type == RECORD_HEADER
                                         ? "a snapshot is cut short by the next"
                                         : "no snapshot starts there");
        return;
    }
    unsigned part = decoders[record.type].part;
    if (decoders[record.type].decode && (state->parts & part) == part) {
        msgpack_object object;
        if (record_unpack(record, &state->zone, &object)) {
            decoders[record.type].decode(&state->decoder, &object.via.array.ptr[1]);
        } else {
            unpack_fail(&state->decoder, "a record is not valid msgpack");
        }
        msgpack_zone_clear(&state->zone);
    }
    snapshot->stages |= 1U << record_type_stage(record.type);
    snapshot->memory_dropped |= record.type == RECORD_DROPPED;

    /* Only decoded memory points into earlier snapshots' records. */
    if (record.type == RECORD_HEADER && !(snapshot->delta && (state->parts & STREAM_MEMORY))) {
        release_retired(state);
    }
    if (record.type == RECORD_END && (state->parts & STREAM_STACKS) &&
        snapshot_has_stage(snapshot, STAGE_UNWIND)) {
        check_stacks(&state->decoder);
    }
}

static void name_input(struct stream_reader *reader)
{
    const struct input *input = reader->state->input;
    struct snapshot *snapshot = &reader->snapshot;
    reader->named_input = !snapshot->input && input && input->is_named_file;
    if (reader->named_input) {
        snapshot->input = arena_string(&snapshot->arena, input->name);
    }
}

enum stream_status stream_reader_next(struct stream_reader *reader, struct error *error)
{
    struct stream_reader_state *state = reader->state;
    reader->records.count = 0;
    for (;;) {
        size_t size = 0;
        enum stream_status status = find_record(reader, &size, error);
        if (status != STREAM_SNAPSHOT) {
            return status;
        }
        struct record record = record_identify((struct bytes){state->unread.data, size});
        decode_record(reader, record);
        if (state->decoder.problem) {
            return fail_at(state, state->offset, state->decoder.problem, error);
        }
        if (state->parts & STREAM_RECORDS) {
            VECTOR_PUSH(&reader->records, record);
        }
        state->in_snapshot = record.type != RECORD_END;
        state->unread.data += size;
        state->unread.size -= size;
        state->offset += size;
        if (record.type == RECORD_END) {
            name_input(reader);
            return STREAM_SNAPSHOT;
        }
    }
}

bool stream_reader_each(struct stream_reader *reader, snapshot_visitor *visit, void *context,
                        struct error *error)
{
    struct stream_reader_state *state = reader->state;
    enum stream_status status;
    while ((status = stream_reader_next(reader, error)) == STREAM_SNAPSHOT) {
        if ((state->parts & STREAM_NEEDS_STACKS) &&
            !snapshot_has_stage(&reader->snapshot, STAGE_UNWIND)) {
            error_set(error, "%s has no frames: pipe through btunwind", stream_name(state));
            break;
        }
        if (!visit(context, reader, error)) {
            return false;
        }
    }
    if (state->input) {
        state->input->damaged = status != STREAM_END;
    }
    return status == STREAM_END;
}

bool stream_each_snapshot(struct input *input, unsigned parts, snapshot_visitor *visit,
                          void *context, struct error *error)
{
    CLEANUP(stream_reader_deinit) struct stream_reader reader;
    stream_reader_init(&reader, input, parts);
    return stream_reader_each(&reader, visit, context, error);
}
