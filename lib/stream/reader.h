/* Reads a stream snapshot by snapshot. docs/format.md describes the records. */
#pragma once

#include "base/input.h"
#include "memory/ranges.h"
#include "snapshot/snapshot.h"
#include "stream/record.h"

/* The costly parts of a snapshot, which are decoded only for a program that asks. */
enum stream_part {
    STREAM_MEMORY = 1 << 0, /* with facts */
    STREAM_REGISTERS = 1 << 1,
    STREAM_STACKS = 1 << 2,
    STREAM_MANAGED = 1 << 3,
    STREAM_SYMBOLS = 1 << 4,
    STREAM_RECORDS = 1 << 5, /* as they were stored */
    STREAM_EVERYTHING = (1 << 6) - 1,
    STREAM_NEEDS_STACKS = 1 << 6, /* no part: a snapshot that is not unwound is then an error */
};

enum stream_status { STREAM_SNAPSHOT, STREAM_END, STREAM_FAILED };

struct stream_reader {
    struct snapshot snapshot;
    /* With STREAM_RECORDS: the latest snapshot's, header first and end record last. */
    VECTOR(struct record) records;
    bool named_input; /* no record had the snapshot's `input`: it is the file being read */
    struct stream_reader_state *state;
};

/* Whether the input begins as a stream does. */
bool stream_recognize(const struct input *input);

void stream_reader_init(struct stream_reader *reader, struct input *input, unsigned parts);
/* Borrows a stream that is already in memory. */
void stream_reader_init_bytes(struct stream_reader *reader, struct bytes stream, unsigned parts);
/* For a reader with no input: whole snapshots, borrowed until the reader gives STREAM_END. */
void stream_reader_feed(struct stream_reader *reader, struct bytes snapshots);
/* An input with no snapshot at all fails. */
enum stream_status stream_reader_next(struct stream_reader *reader, struct error *error);
void stream_reader_deinit(struct stream_reader *reader);

typedef bool snapshot_visitor(void *context, struct stream_reader *reader, struct error *error);

/* Visits snapshots until there are no more. If the stream is at fault, its input is `damaged`. */
bool stream_reader_each(struct stream_reader *reader, snapshot_visitor *visit, void *context,
                        struct error *error);
/* The same, with a reader of its own. */
bool stream_each_snapshot(struct input *input, unsigned parts, snapshot_visitor *visit,
                          void *context, struct error *error);
