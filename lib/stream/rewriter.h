/* From a stream to a stream: some stages' records are written anew, and the rest passed on. */
#pragma once

#include "stream/reader.h"
#include "stream/writer.h"

/* Adds a stage's results to the snapshot, for the threads that are not `carried`. */
typedef bool stage_runner(void *context, struct snapshot *snapshot, struct error *error);

struct rewriter {
    unsigned stages; /* a bit for each stage that `process` runs */
    bool drop_memory;
    bool is_for_rendering; /* memory and facts need not be passed on */
    stage_runner *process;
    void *context;
    struct output *output;

    struct stream_writer writer;
    bool stacks_changed; /* since the last full snapshot: what was said of the old ones is void */
};

/* What its reader must decode, besides what the stages need. */
unsigned rewriter_parts(const struct rewriter *rewriter);
/* A snapshot_visitor, whose context is the rewriter. */
bool rewriter_take(void *context, struct stream_reader *reader, struct error *error);
/* Fails if one of `stages` has yet to run, and needs memory that was dropped. */
bool rewriter_check_dropped(const struct snapshot *snapshot, unsigned stages, struct error *error);
