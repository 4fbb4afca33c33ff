#include "render/render.h"

#include "render/folded_input.h"
#include "render/signature.h"
#include "render/tasks.h"
#include "render/unread_runtimes.h"

enum {
    SPILL_SIZE = 48 * KIB,
    /* Past this many, a format that writes as it reads starts its table afresh. */
    STREAMING_SITE_LIMIT = 32 * 1024,
};

#define ENTRY(name) extern const struct format format_##name;
#include "formats.inc"
#undef ENTRY

const struct format *const render_formats[] = {
#define ENTRY(name) &format_##name,
#include "formats.inc"
#undef ENTRY
    NULL,
};

struct counted_thread {
    int64_t tid;
    bool selected;
    uint32_t entry;
};

void render_init(struct render *render, struct render_options options, struct output *output)
{
    *render = (struct render){.options = options, .output = output};
    render->graph.keeps_text = options.format->explains_waits;
    render->merger.sites = &render->sites;
    render->tally.keeps_order = options.format->needs_order;
    render->format_state = allocate_zeroed(1, max_u64(options.format->state_size, 1));
}

void render_deinit(struct render *render)
{
    if (render->options.format->release) {
        render->options.format->release(render->format_state);
    }
    free(render->format_state);
    buffer_deinit(&render->out);
    notices_deinit(&render->notices);
    sites_deinit(&render->sites);
    merger_deinit(&render->merger);
    wait_graph_deinit(&render->graph);
    tally_deinit(&render->tally);
    tally_deinit(&render->baseline);
    VECTOR_DEINIT(&render->calls);
    VECTOR_DEINIT(&render->numbers);
    VECTOR_DEINIT(&render->counted);
}

static void write_out(struct render *render)
{
    if (render->output) {
        render->write_failed =
            render->write_failed ||
            !output_write(render->output, buffer_bytes(&render->out), &render->write_error);
        render->out.count = 0;
    }
}

void render_spill(struct render *render)
{
    if (render->out.count >= SPILL_SIZE) {
        write_out(render);
    }
}

static bool commit(struct render *render, struct error *error)
{
    write_out(render);
    if (render->write_failed) {
        *error = render->write_error;
        return false;
    }
    return !render->output || output_commit(render->output, error);
}

void render_load_stack(struct render *render, struct site_stack stack)
{
    render->calls.count = 0;
    for (size_t index = 0; index < stack.count; index++) {
        VECTOR_PUSH(&render->calls, (struct call){.site = stack.sites[index]});
    }
}

struct tally *render_tally(struct render *render)
{
    return render->reading_baseline ? &render->baseline : &render->tally;
}

struct site_stack render_stack(struct render *render)
{
    VECTOR_RESERVE(&render->numbers, render->calls.count);
    for (size_t index = 0; index < render->calls.count; index++) {
        render->numbers.items[index] = render->calls.items[index].site;
    }
    return (struct site_stack){render->numbers.items, render->calls.count};
}

static struct counted_thread count_afresh(struct render *render, const struct snapshot *snapshot,
                                          const struct thread *thread)
{
    if (!render_select(render, snapshot, thread)) {
        return (struct counted_thread){.tid = thread->tid};
    }
    struct tally_thread identity = {.pid = snapshot->pid,
                                    .tid = thread->tid,
                                    .command = snapshot->command,
                                    .name = thread_name(thread)};
    struct buffer signature CLEANUP(buffer_deinit) = {0};
    identity.input = render->options.group ? snapshot->input : NULL;
    if (thread->crashed && render->options.group) {
        signature_append(&signature, snapshot, &render->sites, &render->calls);
        identity.signature = buffer_string(&signature);
        identity.signal = snapshot->signal;
        identity.type = snapshot->cause.type;
        identity.message = snapshot->cause.message;
        identity.time = snapshot->time;
    }
    struct tally *tally = render_tally(render);
    uint32_t entry =
        tally_find_entry(tally, tally_add_thread(tally, identity), render_stack(render));
    return (struct counted_thread){thread->tid, true, entry};
}

static void tally_snapshot(struct render *render, const struct snapshot *snapshot)
{
    struct tally *tally = render_tally(render);
    if (!tally_note_event(tally, snapshot->weight ? snapshot->event : NULL)) {
        notices_add(&render->notices, "the inputs count different events, which do not add up");
    }
    tally->snapshot_count++;
    tally->running_only = snapshot->running_only;
    tally->sampled_time += snapshot->period;
    tally->period = snapshot->period ? snapshot->period : tally->period;
    if (snapshot->time != 0) {
        tally->first_time =
            min_u64(snapshot->time, tally->first_time ? tally->first_time : UINT64_MAX);
        tally->last_time = max_u64(snapshot->time, tally->last_time);
    }
}

static void tally_stacks(struct render *render, const struct snapshot *snapshot)
{
    struct tally *tally = render_tally(render);
    size_t known = snapshot->delta ? render->counted.count : 0;
    render->counted.count = 0;
    VECTOR_RESERVE(&render->counted, snapshot->threads.count);
    render->counted.count = snapshot->threads.count;
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        struct counted_thread *counted = &render->counted.items[index];
        if (index >= known || !thread->carried || counted->tid != thread->tid) {
            *counted = count_afresh(render, snapshot, thread);
        }
        if (counted->selected) {
            tally_count(tally, counted->entry, (double)snapshot_weight(snapshot), snapshot->period);
        }
    }
    render_count_tasks(render, snapshot);
}

static void tally_crashes(struct render *render, const struct snapshot *snapshot)
{
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        struct counted_thread counted =
            thread->crashed ? count_afresh(render, snapshot, thread) : (struct counted_thread){0};
        if (counted.selected) {
            tally_count(render_tally(render), counted.entry, (double)snapshot_weight(snapshot),
                        snapshot->period);
        }
    }
}

static void finish_capture(struct render *render)
{
    struct wait_graph *graph = &render->graph;
    if (graph->processes.count == 0) {
        return;
    }
    if (graph->capture != 0) {
        wait_graph_solve(graph);
    }
    for (size_t index = 0; index < graph->deadlocks.count; index++) {
        bool certain = graph->deadlocks.items[index].certain;
        render_add_finding(render, FINDING_DEADLOCK,
                           certain ? "a deadlock" : "a possible deadlock");
    }
    if (render->options.format->finish_capture) {
        render->options.format->finish_capture(render);
    }
    wait_graph_clear(graph);
}

static void note_findings(struct render *render, const struct snapshot *snapshot)
{
    if (render->options.format->finish_capture || (render->options.fail_on & FINDING_DEADLOCK)) {
        wait_graph_add(&render->graph, snapshot);
        if (snapshot->capture == 0) {
            wait_graph_solve(&render->graph);
        }
    }
    if (snapshot->signal || snapshot->cause.kind) {
        render_add_finding(render, FINDING_CRASH, "a crash");
    }
}

static void note_missing_stages(struct render *render, const struct snapshot *snapshot)
{
    bool has_managed_code =
        render->merger.saw_unnamed_managed_frame || snapshot_has_managed_frames(snapshot);
    if (!snapshot_has_stage(snapshot, STAGE_RUNTIME)) {
        if (has_managed_code && render->options.only != ONLY_NATIVE) {
            notices_add(&render->notices, "no names for managed frames: pipe through btruntime");
        }
        if (render->options.fail_on & FINDING_DEADLOCK) {
            notices_add(&render->notices, "no locks to find a deadlock in: pipe through btruntime");
        }
    }
    if (!snapshot_has_stage(snapshot, STAGE_SYMBOLS) && render->options.only != ONLY_MANAGED &&
        !render->options.format->accepts_unnamed) {
        notices_add(&render->notices, "no names for native frames: pipe through btsym");
    }
}

static bool is_profile(const struct format *format)
{
    return !format->write_snapshot && !format->write_records;
}

static bool counts_stacks(const struct render *render)
{
    return render->options.group || is_profile(render->options.format);
}

bool render_trim_sites(struct render *render)
{
    if (render->sites.list.count <= STREAMING_SITE_LIMIT) {
        return false;
    }
    merger_reset(&render->merger);
    sites_deinit(&render->sites);
    render->sites_checked = 0;
    return true;
}

static void note_unread_runtimes(struct render *render)
{
    const char *checked = NULL;
    for (; render->sites_checked < render->sites.list.count; render->sites_checked++) {
        const char *module = render->sites.list.items[render->sites_checked].content.source.module;
        const char *language =
            module && !text_equal(module, checked) ? unread_runtime_of(module) : NULL;
        if (language) {
            notices_add(&render->notices,
                        "cannot read %s frames: only the native ones of %s are shown", language,
                        text_base_name(module));
        }
        checked = module;
    }
}

bool render_snapshot(struct render *render, const struct snapshot *snapshot, struct error *error)
{
    const struct format *format = render->options.format;
    render->has_input = true;
    if (!wait_graph_continues(&render->graph, snapshot)) {
        finish_capture(render);
    }
    if (!snapshot->delta) {
        merger_reset(&render->merger);
        render->merger.saw_unnamed_managed_frame = false;
        if (!counts_stacks(render) && !format->keeps_sites) {
            render_trim_sites(render);
        }
    }
    note_findings(render, snapshot);
    if (counts_stacks(render)) {
        tally_snapshot(render, snapshot);
        if (format->groups_itself) {
            tally_crashes(render, snapshot);
            format->write_snapshot(render, snapshot);
        } else {
            tally_stacks(render, snapshot);
        }
    } else {
        format->write_snapshot(render, snapshot);
    }
    note_unread_runtimes(render);
    if (snapshot->capture == 0) {
        finish_capture(render);
    }
    if (!snapshot->delta) {
        note_missing_stages(render, snapshot);
    }
    return counts_stacks(render) || commit(render, error);
}

bool render_read_snapshot(void *context, struct stream_reader *reader, struct error *error)
{
    struct render *render = context;
    if (!render->options.format->write_records) {
        return render_snapshot(render, &reader->snapshot, error);
    }
    render->options.format->write_records(render, reader);
    return commit(render, error);
}

unsigned render_parts(const struct render *render)
{
    if (render->options.format->write_records) {
        return STREAM_RECORDS;
    }
    return STREAM_NEEDS_STACKS | STREAM_STACKS | STREAM_MANAGED | STREAM_SYMBOLS |
           (render->options.registers ? STREAM_REGISTERS : 0U);
}

bool render_takes_text(const struct render *render, const struct input *input)
{
    return is_profile(render->options.format) && input->head_size > 0 && !stream_recognize(input);
}

bool render_input(void *context, struct input *input, struct error *error)
{
    struct render *render = context;
    return render_takes_text(render, input)
               ? folded_input_read(render, input, error)
               : stream_each_snapshot(input, render_parts(render), render_read_snapshot, render,
                                      error);
}

bool render_baseline(struct render *render, bool (*visit)(void *, struct input *, struct error *),
                     void *context, struct error *error)
{
    struct input input;
    if (!input_open(&input, render->options.baseline, error)) {
        return false;
    }
    render->reading_baseline = true;
    bool succeeded = visit(context, &input, error);
    render->reading_baseline = false;
    input_close(&input);
    return succeeded;
}

bool render_finish(struct render *render, struct error *error)
{
    finish_capture(render);
    const struct render_options *options = &render->options;
    bool selects = options->thread_pattern || options->frame_pattern || options->only != ONLY_ANY;
    if (selects && !render->has_selected) {
        notices_add(&render->notices, "no stack matches %s",
                    options->thread_pattern && options->frame_pattern ? "--thread and --match"
                    : options->thread_pattern                         ? "--thread"
                    : options->frame_pattern                          ? "--match"
                                                                      : "--only");
    } else if (counts_stacks(render) &&
               (options->format->groups_itself ? !render->has_selected
                                               : render->tally.entries.count == 0)) {
        notices_add(&render->notices, "the input has no stacks");
    }
    __typeof__(options->format->write_end) write_end =
        counts_stacks(render) ? options->format->write_tally : options->format->write_end;
    return (!write_end || write_end(render, error)) && commit(render, error);
}

bool render_close(struct render *render, bool succeeded, struct error *error)
{
    struct error later_error;
    if (succeeded) {
        succeeded = render_finish(render, error);
    } else if (render->has_input) {
        render_finish(render, &later_error);
    }
    return output_close(render->output, succeeded, succeeded ? error : &later_error);
}
