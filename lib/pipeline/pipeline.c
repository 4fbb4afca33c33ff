#include "pipeline/pipeline.h"

enum { LATER_STAGES = 1 << STAGE_UNWIND | 1 << STAGE_RUNTIME | 1 << STAGE_SYMBOLS };

static bool needs_whole_stream(const struct pipeline_options *options)
{
    return options->symbols.drop_memory || options->render.format->write_records;
}

bool pipeline_can_take_captures(const struct pipeline_options *options)
{
    return !needs_whole_stream(options) && options->unwind.methods == UNWIND_DEFAULTS.methods &&
           options->unwind.max_frames == UNWIND_DEFAULTS.max_frames;
}

static bool run_stages(struct pipeline *pipeline, struct snapshot *snapshot, bool is_unwound,
                       struct error *error)
{
    if (!snapshot->memory_dropped) {
        if (!replay_begin(&pipeline->replay, snapshot, error)) {
            return false;
        }
        if (!is_unwound) {
            replay_unwind(&pipeline->replay, pipeline->options->unwind);
        }
        replay_describe(&pipeline->replay, pipeline->options->describe);
        snapshot->stages |= LATER_STAGES;
    }
    snapshot->stages |= 1U << STAGE_SYMBOLS;
    return symbol_stage_run(&pipeline->symbols, snapshot, error);
}

static bool run_all_stages(void *pipeline, struct snapshot *snapshot, struct error *error)
{
    return run_stages(pipeline, snapshot, false, error);
}

static bool rewrite_and_render(struct pipeline *pipeline, struct stream_reader *reader,
                               struct error *error)
{
    pipeline->rewritten.count = 0;
    if (!rewriter_take(&pipeline->rewriter, reader, error)) {
        return false;
    }
    if (!pipeline->reread.state) {
        stream_reader_init(&pipeline->reread, NULL, render_parts(&pipeline->render));
    }
    stream_reader_feed(&pipeline->reread, buffer_bytes(&pipeline->rewritten));
    return stream_reader_each(&pipeline->reread, render_read_snapshot, &pipeline->render, error);
}

static bool take_snapshot(void *context, struct stream_reader *reader, struct error *error)
{
    struct pipeline *pipeline = context;
    struct snapshot *snapshot = &reader->snapshot;
    if (needs_whole_stream(pipeline->options) || snapshot_is_sample(snapshot) || snapshot->delta) {
        return rewrite_and_render(pipeline, reader, error);
    }
    return rewriter_check_dropped(snapshot, LATER_STAGES, error) &&
           run_all_stages(pipeline, snapshot, error) &&
           render_snapshot(&pipeline->render, snapshot, error);
}

void pipeline_init(struct pipeline *pipeline, const struct pipeline_options *options,
                   struct output *output, struct output *stream)
{
    *pipeline = (struct pipeline){.options = options};
    struct notices *notices = &pipeline->render.notices;
    render_init(&pipeline->render, options->render, output);
    symbol_stage_init(&pipeline->symbols, &options->symbols, notices);
    pipeline->replay.target = (struct target){
        .notices = notices,
        .finder = pipeline->symbols.session.options.finder,
        .open_companion = finder_open_companion,
    };
    stream->copy = &pipeline->rewritten;
    pipeline->rewriter = (struct rewriter){.stages = LATER_STAGES,
                                           .drop_memory = options->symbols.drop_memory,
                                           .is_for_rendering = !needs_whole_stream(options),
                                           .process = run_all_stages,
                                           .context = pipeline,
                                           .output = stream};
}

bool pipeline_close(struct pipeline *pipeline, bool succeeded, struct error *error)
{
    succeeded = render_close(&pipeline->render, succeeded, error);
    session_save(&pipeline->symbols.session);
    return succeeded;
}

bool pipeline_take_capture(struct pipeline *pipeline, struct snapshot *snapshot,
                           const struct range_list *memory, struct error *error)
{
    /* The target has run on, so only what was recorded may be read. */
    struct ranges *recorded = &pipeline->captured_memory;
    if (!snapshot->delta) {
        ranges_deinit(recorded);
        ranges_init(recorded, snapshot->arch->encoding);
    }
    for (size_t i = 0; i < memory->count; i++) {
        ranges_add(recorded, memory->items[i]);
    }
    struct memory *source = snapshot->memory;
    snapshot->memory = &recorded->memory;
    bool ok = run_stages(pipeline, snapshot, true, error) &&
              render_snapshot(&pipeline->render, snapshot, error);
    snapshot->memory = source;
    return ok;
}

bool pipeline_feed(struct pipeline *pipeline, struct bytes snapshots, struct error *error)
{
    if (snapshots.size == 0) {
        return true;
    }
    if (!pipeline->fed.state) {
        stream_reader_init(&pipeline->fed, NULL, STREAM_EVERYTHING);
    }
    stream_reader_feed(&pipeline->fed, snapshots);
    return stream_reader_each(&pipeline->fed, take_snapshot, pipeline, error);
}

bool pipeline_take_input(void *context, struct input *input, struct error *error)
{
    struct pipeline *pipeline = context;
    if (render_takes_text(&pipeline->render, input)) {
        return render_input(&pipeline->render, input, error);
    }
    return stream_each_snapshot(input, STREAM_EVERYTHING, take_snapshot, pipeline, error);
}
