/* Does to a stream what btunwind and btruntime do, and reads their records back. */
#pragma once

#include "runtime/replay.h"
#include "stream/reader.h"
#include "stream/writer.h"

static inline void check_readable(const struct stream_reader *source, struct stream_writer *writer)
{
    CLEANUP(buffer_deinit) struct buffer stream = {0};
    for (size_t i = 0; i + 1 < source->records.count; i++) {
        struct record record = source->records.items[i];
        if (record_type_stage(record.type) == STAGE_CAPTURE && record.type != RECORD_MEMORY) {
            buffer_append(&stream, record.bytes.data, record.bytes.size);
        }
    }
    buffer_append(&stream, writer->packed.items, writer->packed.count);
    CLEANUP(stream_reader_deinit) struct stream_reader reader;
    stream_reader_init_bytes(&reader, buffer_bytes(&stream), STREAM_EVERYTHING);
    struct error error;
    if (stream_reader_next(&reader, &error) != STREAM_SNAPSHOT) {
        abort();
    }
}

static inline void replay_stream(struct bytes stream)
{
    /* A damaged stack may loop for as long as the limit lets it; that is slow, but no fault. */
    const struct unwind_options options = {METHODS_DEFAULT | METHOD_SCAN, 500};
    CLEANUP(notices_deinit) struct notices notices = {0};
    CLEANUP(stream_reader_deinit) struct stream_reader reader;
    CLEANUP(replay_deinit) struct replay replay = {.target.notices = &notices};
    struct error error;
    stream_reader_init_bytes(&reader, stream, STREAM_EVERYTHING);
    while (stream_reader_next(&reader, &error) == STREAM_SNAPSHOT &&
           replay_begin(&replay, &reader.snapshot, &error)) {
        replay_unwind(&replay, options);
        replay_describe(&replay, (struct describe_options){.variables = true, .slots = true});
        CLEANUP(stream_writer_deinit) struct stream_writer writer = {0};
        for (enum stage stage = STAGE_UNWIND; stage <= STAGE_SYMBOLS; stage++) {
            stream_write_stage(&writer, &reader.snapshot, stage);
        }
        stream_write_marker(&writer, RECORD_END);
        if (!reader.snapshot.delta) {
            check_readable(&reader, &writer);
        }
    }
}
