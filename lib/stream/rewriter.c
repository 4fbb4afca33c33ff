#include "stream/rewriter.h"

#include "stream/waits.h"

/* Whether the stored records of a stage are just what has been packed from `start` on. */
static bool matches_stored(const struct stream_reader *reader, enum stage stage,
                           const struct buffer *packed, size_t start)
{
    struct cursor fresh = cursor_at(cursor_over(buffer_bytes(packed), LITTLE_ENDIAN_64), start);
    for (size_t i = 0; i < reader->records.count; i++) {
        struct record record = reader->records.items[i];
        if (record_type_stage(record.type) == stage &&
            !bytes_equal(record.bytes, cursor_bytes(&fresh, record.bytes.size))) {
            return false;
        }
    }
    return cursor_left(&fresh) == 0;
}

static void write_stage(struct rewriter *rewriter, const struct stream_reader *reader,
                        enum stage stage)
{
    size_t start = rewriter->writer.packed.count;
    stream_write_stage(&rewriter->writer, &reader->snapshot, stage);
    if (stage == STAGE_UNWIND && (rewriter->stages & (1U << STAGE_UNWIND))) {
        rewriter->stacks_changed = (rewriter->stacks_changed && reader->snapshot.delta) ||
                                   !matches_stored(reader, stage, &rewriter->writer.packed, start);
    }
}

static bool holds_target_data(enum record_type type)
{
    return type == RECORD_MEMORY || type == RECORD_REGISTERS || type == RECORD_FACTS ||
           type == RECORD_WALKED || type == RECORD_ARGUMENTS || type == RECORD_UNKNOWN;
}

static bool is_of_tasks(enum record_type type)
{
    return type == RECORD_TASK_STACKS || type == RECORD_TASKS;
}

/* Passes the records on, with the stages in `rewritten` written anew, each in its place. */
static void write_snapshot(struct rewriter *rewriter, const struct stream_reader *reader,
                           size_t first, unsigned rewritten, bool dropping)
{
    enum stage next = STAGE_UNWIND;
    for (size_t i = first; i < reader->records.count; i++) {
        struct record record = reader->records.items[i];
        enum stage stage =
            record.type == RECORD_END ? STAGE_SYMBOLS : record_type_stage(record.type);
        if (reader->named_input && next == STAGE_UNWIND && stage > STAGE_CAPTURE) {
            stream_write_input(&rewriter->writer, &reader->snapshot);
        }
        for (; next <= stage; next++) {
            if (rewritten & (1U << next)) {
                write_stage(rewriter, reader, next);
            }
        }
        bool replaced = (rewritten & (1U << stage)) ||
                        (rewriter->stacks_changed && stage > STAGE_UNWIND) ||
                        (rewriter->is_for_rendering &&
                         (record.type == RECORD_MEMORY || record.type == RECORD_FACTS));
        if (dropping && record.type == RECORD_CAUSE) {
            stream_write_cause(&rewriter->writer, &reader->snapshot);
        } else if (dropping && is_of_tasks(record.type)) {
            if (!is_of_tasks(reader->records.items[i - 1].type)) {
                stream_write_tasks(&rewriter->writer, &reader->snapshot);
            }
        } else if (dropping && record.type == RECORD_WAITS) {
            stream_write_waits(&rewriter->writer, &reader->snapshot);
        } else if (record.type == RECORD_END ||
                   !(replaced || (dropping && holds_target_data(record.type)))) {
            stream_write_raw(&rewriter->writer, record.bytes);
        }
        if (dropping && record.type == RECORD_HEADER) {
            stream_write_marker(&rewriter->writer, RECORD_DROPPED);
        }
    }
}

/*
 * What btsnap wrote passes through unchanged, so down a pipe it goes first: the next filter reads
 * it while this one works. Sets `sent` to the number of records. A delta is too small to gain.
 */
static bool send_capture_ahead(struct rewriter *rewriter, const struct stream_reader *reader,
                               size_t *sent, struct error *error)
{
    const struct snapshot *snapshot = &reader->snapshot;
    if (!rewriter->output->is_pipe || rewriter->drop_memory || snapshot->delta || !snapshot->arch) {
        return true;
    }
    for (const struct record *record = reader->records.items;
         record->type != RECORD_END && record_type_stage(record->type) == STAGE_CAPTURE; record++) {
        stream_write_raw(&rewriter->writer, record->bytes);
        ++*sent;
    }
    return stream_writer_flush(&rewriter->writer, rewriter->output, error);
}

bool rewriter_check_dropped(const struct snapshot *snapshot, unsigned stages, struct error *error)
{
    unsigned missing = stages & ~snapshot->stages & ~(1U << STAGE_SYMBOLS);
    return !(snapshot->memory_dropped && missing && snapshot_has_managed_frames(snapshot)) ||
           error_set(error, "cannot name managed frames: the memory was dropped; run btruntime "
                            "before btsym --drop-memory");
}

bool rewriter_take(void *context, struct stream_reader *reader, struct error *error)
{
    struct rewriter *rewriter = context;
    struct snapshot *snapshot = &reader->snapshot;
    if (!rewriter_check_dropped(snapshot, rewriter->stages, error)) {
        return false;
    }
    /* With the memory gone, only btsym has anything to add. */
    unsigned rewritten = rewriter->stages & (snapshot->memory_dropped ? 1U << STAGE_SYMBOLS : ~0U);
    size_t sent = 0;
    bool dropping = rewriter->drop_memory && reader->records.items[1].type != RECORD_DROPPED;
    rewriter->stacks_changed &= snapshot->delta;
    if (rewritten && (!send_capture_ahead(rewriter, reader, &sent, error) ||
                      !rewriter->process(rewriter->context, snapshot, error))) {
        return false;
    }
    if (dropping) {
        snapshot->memory_dropped = true;
        rewritten |= snapshot->stages & ~(1U << STAGE_CAPTURE);
    }
    write_snapshot(rewriter, reader, sent, rewritten, dropping);
    return stream_writer_flush(&rewriter->writer, rewriter->output, error);
}

unsigned rewriter_parts(const struct rewriter *rewriter)
{
    return STREAM_RECORDS | (rewriter->drop_memory ? STREAM_MANAGED : 0U);
}
