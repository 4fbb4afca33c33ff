/* Builds one snapshot's records, and writes them in one go. Zero is a valid empty writer. */
#pragma once

#include "base/buffer.h"
#include "base/output.h"
#include "memory/recorder.h"
#include "stream/record.h"

struct stream_writer {
    struct buffer packed;
    /* Bytes that are written from where they lie, each before the given offset of `packed`. */
    VECTOR(struct borrowed_bytes) borrowed;
    /* What the base holds, and a delta need not repeat. */
    uint64_t code_hash;
    size_t companion_count;
};

void stream_writer_deinit(struct stream_writer *writer);

/* Everything that btsnap writes but the end record. */
void stream_write_capture(struct stream_writer *writer, const struct snapshot *snapshot,
                          const struct range_list *memory);
/* A filter's records. With `memory_dropped` set, register and variable values are left out. */
void stream_write_stage(struct stream_writer *writer, const struct snapshot *snapshot,
                        enum stage stage);
/* The cause of a crash, if there is one. With `memory_dropped` set, less its message and path. */
void stream_write_cause(struct stream_writer *writer, const struct snapshot *snapshot);
/* The snapshot's `input`, if it has one. */
void stream_write_input(struct stream_writer *writer, const struct snapshot *snapshot);
/* With `memory_dropped` set, less their labels and values. */
void stream_write_tasks(struct stream_writer *writer, const struct snapshot *snapshot);
/* A record with an empty body, such as the end record. */
void stream_write_marker(struct stream_writer *writer, enum record_type type);
/* Borrows `bytes` until the flush. */
void stream_write_raw(struct stream_writer *writer, struct bytes bytes);

/* The bytes that are waiting. */
uint64_t stream_writer_size(const struct stream_writer *writer);
/* Writes and commits them, and leaves the writer empty. */
bool stream_writer_flush(struct stream_writer *writer, struct output *output, struct error *error);
/* Appends them to `buffer` instead. */
void stream_writer_move(struct stream_writer *writer, struct buffer *buffer);
