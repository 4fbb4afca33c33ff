/*
 * The records of a perf.data file or pipe, as they are stored, with compression undone. A pipe is
 * read as it comes. A file has its build IDs at the end, so it is read as a dump is.
 */
#pragma once

#include "capture/core/core_file.h"
#include "capture/perf/header.h"

/* perf's own record, after each pass over the processors' buffers. */
enum { PERF_KIND_ROUND = 68 };

struct record_buffer {
    struct buffer bytes;
    size_t used;
};

struct perf_reader {
    struct input *input;
    struct notices *notices;
    struct perf_header header;
    struct encoding encoding;
    bool is_piped;
    struct core_file file; /* unless it is piped */
    uint64_t read_offset, end_offset;
    uint64_t record_offset; /* of the latest that was stored */
    bool is_unfinished;     /* perf never went back to fill in the header */
    struct record_buffer stored, inflated;
    struct codec *codec;
    struct bytes compressed; /* in `stored`, and still to be inflated */
    bool may_inflate;
};

enum perf_read { PERF_READ_RECORD, PERF_READ_END, PERF_READ_FAILED };

bool perf_recognize(const struct input *input);
/* Close it even if this fails. */
bool perf_reader_open(struct perf_reader *reader, struct input *input, struct notices *notices,
                      struct error *error);
void perf_reader_close(struct perf_reader *reader);

/*
 * The next record that is no part of the header, valid until the next call. A recording that is
 * cut short ends with a notice.
 */
enum perf_read perf_reader_next(struct perf_reader *reader, struct perf_record *record,
                                struct error *error);
/* Returns false. */
bool perf_reader_damaged(const struct perf_reader *reader, uint64_t offset, const char *what,
                         struct error *error);
