/*
 * The four stages after capture, in one process. The output is what the filters would give for the
 * same stream, and snapshots come in by one of three ways:
 *
 *   pipeline_take_capture  straight from a capture, whose walk is used again; nothing is encoded
 *   pipeline_feed          as stream bytes in memory
 *   pipeline_take_input    as a file
 */
#pragma once

#include "memory/recorder.h"
#include "render/render.h"
#include "runtime/replay.h"
#include "stream/rewriter.h"
#include "symbol/stage.h"

struct pipeline_options {
    struct unwind_options unwind;
    struct describe_options describe;
    struct symbol_options symbols;
    struct render_options render;
};

struct pipeline {
    const struct pipeline_options *options;
    struct replay replay;
    struct symbol_stage symbols;
    struct render render; /* its notices are those of all four stages */
    struct ranges captured_memory;
    struct stream_reader fed;

    /*
     * The stages' stream is written and read back to drop memory, to show records, and for samples:
     * what the stages find lasts for one snapshot, but a delta shows the frames of earlier ones.
     */
    struct rewriter rewriter;
    struct buffer rewritten;
    struct stream_reader reread;
};

/* Borrows everything. `stream` gets the stages' stream, and has a file only if memory is dropped.
 */
void pipeline_init(struct pipeline *pipeline, const struct pipeline_options *options,
                   struct output *output, struct output *stream);
/* Closes the output, and saves the symbol cache. Returns `succeeded`, unless that fails. */
bool pipeline_close(struct pipeline *pipeline, bool succeeded, struct error *error);

/* Whether a capture's own walk is the one that these options ask for. */
bool pipeline_can_take_captures(const struct pipeline_options *options);

/* `memory` is what the capture recorded. A delta must carry no thread over from its base. */
bool pipeline_take_capture(struct pipeline *pipeline, struct snapshot *snapshot,
                           const struct range_list *memory, struct error *error);
/* Takes whole snapshots, which carry on from those that were fed before. */
bool pipeline_feed(struct pipeline *pipeline, struct bytes snapshots, struct error *error);
/* A stream; or, for a profile, folded stacks. An input_visitor, whose context is the pipeline. */
bool pipeline_take_input(void *context, struct input *input, struct error *error);
