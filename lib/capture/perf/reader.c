/* The layouts are those of tools/perf/Documentation/perf.data-file-format.txt in Linux. */
#include "capture/perf/reader.h"

#include "base/codecs.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"

enum {
    MAGIC_SIZE = sizeof(MAGIC) - 1,
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    READ_SIZE = 128 * KIB,
};

enum {
    KIND_EVENT = 64,
    KIND_TRACING_DATA = 66,
    KIND_BUILD_ID = 67,
    KIND_HARDWARE_TRACE = 71,
    KIND_FEATURE = 80,
    KIND_COMPRESSED = 81,
    KIND_PADDED_COMPRESSED = 83, /* since Linux 6.16 */
};

static bool has_magic(struct bytes head, const char *magic)
{
    return head.size >= MAGIC_SIZE && memcmp(head.data, magic, MAGIC_SIZE) == 0;
}

bool perf_recognize(const struct input *input)
{
    struct bytes head = {input->head, input->head_size};
    return has_magic(head, MAGIC) || has_magic(head, SWAPPED_MAGIC);
}

bool perf_reader_damaged(const struct perf_reader *reader, uint64_t offset, const char *what,
                         struct error *error)
{
    return error_set(error, "cannot read %s at byte %" PRIu64 ": %s", reader->input->name, offset,
                     what);
}

static struct extent read_section(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);
    return (struct extent){offset, cursor_u64(cursor)};
}

/* Each entry ends with the section of the event's ids. */
static bool read_events(struct perf_reader *reader, struct extent table, uint64_t entry_size)
{
    uint64_t id_bytes = 0;
    for (uint64_t done = 0; done < table.size; done += entry_size) {
        struct cursor entry = core_file_cursor(&reader->file, table.address + done, entry_size);
        struct perf_event event = perf_event_parse(&entry);
        cursor_seek(&entry, entry_size - SECTION_SIZE);
        struct extent ids = read_section(&entry);
        id_bytes += min_u64(ids.size, reader->file.size);
        if (entry.failed || id_bytes > reader->file.size ||
            !perf_header_add_event(&reader->header, event,
                                   core_file_cursor(&reader->file, ids.address, ids.size))) {
            return false;
        }
    }
    return table.size > 0;
}

/* After the records comes a section for each feature that is present, in their order. */
static bool read_features(struct perf_reader *reader, const uint64_t *present)
{
    uint64_t offset = reader->end_offset;
    bool is_whole = true;
    for (unsigned number = 0; number < PERF_FEATURE_COUNT; number++) {
        if (!(present[number / 64] >> (number % 64) & 1)) {
            continue;
        }
        struct cursor entry = core_file_cursor(&reader->file, offset, SECTION_SIZE);
        struct extent section = read_section(&entry);
        offset += SECTION_SIZE;
        if (perf_header_wants_feature(number)) {
            is_whole &= !entry.failed &&
                        perf_header_add_feature(
                            &reader->header, number,
                            core_file_cursor(&reader->file, section.address, section.size));
        }
    }
    return is_whole;
}

static void report_loss(struct perf_reader *reader, const char *what)
{
    notices_add(reader->notices, "%s %s", reader->input->name, what);
    reader->notices->finding = true;
}

static bool open_file(struct perf_reader *reader, struct error *error)
{
    if (!core_file_open(&reader->file, reader->input, reader->notices, error)) {
        return false;
    }
    reader->file.encoding = reader->encoding;
    struct cursor head =
        cursor_at(core_file_cursor(&reader->file, 0, FILE_HEADER_SIZE), PIPE_HEADER_SIZE);
    uint64_t entry_size = cursor_u64(&head);
    struct extent events = read_section(&head);
    struct extent data = read_section(&head);
    read_section(&head);
    uint64_t features[PERF_FEATURE_COUNT / 64];
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        features[i] = cursor_u64(&head);
    }
    if (head.failed || data.address > reader->file.size ||
        !read_events(reader, events, entry_size)) {
        return error_set(error, "cannot read %s: its header is cut short or damaged",
                         reader->input->name);
    }
    reader->read_offset = data.address;
    reader->is_unfinished = data.size == 0;
    reader->end_offset =
        reader->is_unfinished ? UINT64_MAX : data.address + min_u64(data.size, ~data.address);
    if (reader->end_offset <= reader->file.size && !read_features(reader, features)) {
        report_loss(reader,
                    "is cut short or damaged after its samples: its build IDs may be missing");
    }
    return !reader->header.is_split ||
           error_set(error,
                     "cannot read %s: its samples are in other files; record without --threads",
                     reader->input->name);
}

bool perf_reader_open(struct perf_reader *reader, struct input *input, struct notices *notices,
                      struct error *error)
{
    struct bytes head = {input->head, input->head_size};
    *reader = (struct perf_reader){.input = input,
                                   .notices = notices,
                                   .encoding = {sizeof(uint64_t), has_magic(head, SWAPPED_MAGIC)},
                                   .file.descriptor = -1,
                                   .end_offset = UINT64_MAX};
    struct cursor size = cursor_at(cursor_over(head, reader->encoding), MAGIC_SIZE);
    reader->is_piped = cursor_u64(&size) == PIPE_HEADER_SIZE;
    if (!reader->is_piped) {
        return open_file(reader, error);
    }
    uint8_t header[PIPE_HEADER_SIZE];
    reader->read_offset = sizeof(header);
    return input_read(input, header, sizeof(header), error) == sizeof(header);
}

void perf_reader_close(struct perf_reader *reader)
{
    perf_header_deinit(&reader->header);
    core_file_close(&reader->file);
    buffer_deinit(&reader->stored.bytes);
    buffer_deinit(&reader->inflated.bytes);
    codec_close(reader->codec);
}

static size_t unused_size(const struct record_buffer *buffer)
{
    return buffer->bytes.count - buffer->used;
}

/* Room for READ_SIZE bytes, after those that are unused. */
static uint8_t *make_room(struct record_buffer *buffer)
{
    VECTOR_RESERVE(&buffer->bytes, 0);
    buffer->bytes.count = unused_size(buffer);
    memmove(buffer->bytes.items, buffer->bytes.items + buffer->used, buffer->bytes.count);
    buffer->used = 0;
    VECTOR_RESERVE(&buffer->bytes, READ_SIZE);
    return (uint8_t *)buffer->bytes.items + buffer->bytes.count;
}

/* PERF_READ_END here means that the buffer holds no whole record. */
static enum perf_read take_record(struct perf_reader *reader, struct record_buffer *buffer,
                                  struct perf_record *record, struct error *error)
{
    if (unused_size(buffer) < PERF_HEADER_SIZE) {
        return PERF_READ_END;
    }
    if (buffer == &reader->stored) {
        reader->record_offset = reader->read_offset - unused_size(buffer);
    }
    struct cursor unused =
        cursor_over(buffer_bytes_from(&buffer->bytes, buffer->used), reader->encoding);
    record->kind = cursor_u32(&unused);
    record->misc = cursor_u16(&unused);
    record->offset = reader->record_offset;
    uint16_t size = cursor_u16(&unused);
    /* There are fewer than a hundred kinds, and a record of a later one is passed over. */
    if (size < PERF_HEADER_SIZE || record->kind == 0 || record->kind > UINT8_MAX) {
        perf_reader_damaged(reader, record->offset, "no record starts there", error);
        return PERF_READ_FAILED;
    }
    record->body = cursor_slice(&unused, size - PERF_HEADER_SIZE);
    buffer->used += unused.failed ? 0 : size;
    return unused.failed ? PERF_READ_END : PERF_READ_RECORD;
}

/* False at the end. */
static bool read_more(struct perf_reader *reader)
{
    uint8_t *room = make_room(&reader->stored);
    size_t size;
    if (reader->is_piped) {
        struct error failure;
        ssize_t result = input_read(reader->input, room, READ_SIZE, &failure);
        if (result < 0) {
            notices_add(reader->notices, "%s; using what came before", failure.message);
            reader->notices->finding = true;
        }
        size = result > 0 ? (size_t)result : 0;
    } else {
        size = min_u64(READ_SIZE,
                       min_u64(reader->end_offset, reader->file.size) - reader->read_offset);
        size = core_file_read(&reader->file, reader->read_offset, room, size) ? size : 0;
    }
    reader->stored.bytes.count += size;
    reader->read_offset += size;
    return size > 0;
}

static enum perf_read reach_end(struct perf_reader *reader, bool is_within_record,
                                struct error *error)
{
    if (reader->read_offset == reader->end_offset && is_within_record) {
        perf_reader_damaged(reader, reader->record_offset,
                            "a record runs past the end of the samples", error);
        return PERF_READ_FAILED;
    }
    if (reader->is_unfinished) {
        report_loss(reader, "was not finished by perf record: its build IDs, and perhaps some "
                            "samples, are missing");
    } else if (reader->is_piped ? is_within_record : reader->read_offset < reader->end_offset) {
        report_loss(reader, reader->is_piped
                                ? "is cut short: its last samples are missing"
                                : "is cut short: its last samples and its build IDs are missing");
    }
    return PERF_READ_END;
}

/* All the compressed records are pieces of one stream, so a record may span two. */
static bool inflate_more(struct perf_reader *reader, struct error *error)
{
    static const char damage[] = "a compressed record is damaged";
    if (!reader->codec && !codec_recognize(reader->compressed)) {
        return perf_reader_damaged(reader, reader->record_offset, damage, error);
    }
    reader->codec = reader->codec ? reader->codec : codec_open(reader->compressed, error);
    if (!reader->codec) {
        return false;
    }
    struct codec_spans spans = {reader->compressed, make_room(&reader->inflated), READ_SIZE};
    enum codec_status status = codec_step(reader->codec, &spans);
    reader->inflated.bytes.count += READ_SIZE - spans.room;
    reader->compressed = spans.input;
    reader->may_inflate = spans.input.size > 0 || (spans.room == 0 && status == CODEC_MORE);
    if (status == CODEC_END) {
        codec_close(reader->codec);
        reader->codec = NULL;
    }
    return status != CODEC_DAMAGED ||
           perf_reader_damaged(reader, reader->record_offset, damage, error);
}

/* Some records are followed by data that their size leaves out. */
static bool skip_payload(struct perf_reader *reader, uint64_t size)
{
    do {
        size_t taken = min_u64(size, unused_size(&reader->stored));
        reader->stored.used += taken;
        size -= taken;
    } while (size > 0 && read_more(reader));
    return size == 0;
}

/* False if it is malformed. Clears `kind` if it has dealt with the record. */
static bool take_own_record(struct perf_reader *reader, struct perf_record *record)
{
    struct cursor body = record->body;
    uint32_t kind = record->kind;
    record->kind = 0;
    switch (kind) {
    case KIND_EVENT: {
        struct perf_event event = perf_event_parse(&body);
        return perf_header_add_event(&reader->header, event, body);
    }
    case KIND_FEATURE: {
        uint64_t number = cursor_u64(&body);
        return perf_header_add_feature(&reader->header, number, body);
    }
    case KIND_BUILD_ID:
        return perf_header_add_build_id(&reader->header, record);
    case KIND_TRACING_DATA:
        return skip_payload(reader, cursor_u32(&body));
    case KIND_HARDWARE_TRACE:
        return skip_payload(reader, cursor_u64(&body));
    case KIND_COMPRESSED:
    case KIND_PADDED_COMPRESSED:
        reader->compressed =
            cursor_bytes(&body, kind == KIND_COMPRESSED ? cursor_left(&body) : cursor_u64(&body));
        reader->may_inflate = reader->compressed.size > 0;
        return !body.failed;
    default:
        record->kind = kind;
        return true;
    }
}

enum perf_read perf_reader_next(struct perf_reader *reader, struct perf_record *record,
                                struct error *error)
{
    for (;;) {
        enum perf_read result = take_record(reader, &reader->inflated, record, error);
        if (result != PERF_READ_END) {
            return result;
        }
        if (reader->may_inflate) {
            if (!inflate_more(reader, error)) {
                return PERF_READ_FAILED;
            }
            continue;
        }
        result = take_record(reader, &reader->stored, record, error);
        if (result == PERF_READ_END) {
            if (!read_more(reader)) {
                return reach_end(reader,
                                 unused_size(&reader->stored) + unused_size(&reader->inflated) > 0,
                                 error);
            }
        } else if (result == PERF_READ_RECORD && !take_own_record(reader, record)) {
            perf_reader_damaged(reader, record->offset, "a record is cut short or malformed",
                                error);
            return PERF_READ_FAILED;
        } else if (result == PERF_READ_FAILED || record->kind != 0) {
            return result;
        }
    }
}
