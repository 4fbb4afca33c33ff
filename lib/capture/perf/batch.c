#include "capture/perf/batch.h"

#include "base/clock.h"
#include "base/text.h"
#include "target/symbol_hints.h"

#include <unistd.h>

enum { WRITE_SIZE = 256 * KIB, CLOCK_SLACK_SECONDS = 2 };

/* They keep their frames in the heap, of which a recording has nothing. */
static const struct {
    const char *file_name, *language;
} interpreters[] = {
    {"python", "Python"}, {"libpython", "Python"}, {"ruby", "Ruby"}, {"libruby", "Ruby"},
    {"php", "PHP"},       {"libphp", "PHP"},       {"perl", "Perl"}, {"libperl", "Perl"},
};

struct map_request {
    const struct batch_writer *batch;
    const struct recorded_process *process;
    bool was_found;
};

/* The recording does not say whose the process was, so its own owner stands in. */
static FILE *open_perf_map(void *context)
{
    struct map_request *request = context;
    const struct batch_writer *batch = request->batch;
    const struct recorded_process *process = request->process;
    const char *root = batch->run->options->files.sysroot;
    CLEANUP(buffer_deinit) struct buffer path = {0};
    buffer_printf(&path, "%s/tmp/perf-%" PRIu32 ".map", root ? root : "", process->pid);
    struct stat status;
    FILE *map = perf_map_open(buffer_string(&path), geteuid(), &status);
    if (!map && batch->input->is_named_file && fstat(batch->input->descriptor, &status) == 0) {
        map = perf_map_open(buffer_string(&path), status.st_uid, &status);
    }
    /* Nobody deletes these files, so one may be left from an earlier process with the same pid. */
    if (map && process->start_time && batch->clock_offset &&
        status.st_mtime + CLOCK_SLACK_SECONDS <
            (time_t)((process->start_time + batch->clock_offset) / NANOSECONDS_PER_SECOND)) {
        fclose(map);
        map = NULL;
    }
    request->was_found = map != NULL;
    return map;
}

static bool has_generated_code(const struct recorded_process *process, const struct stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct mapping *mapping =
            mappings_find(&process->space.layout.mappings, frame_lookup_address(&stack->frames[i]));
        if (mapping && !mapping->path) {
            return true;
        }
    }
    return false;
}

static void note_interpreters(struct batch_writer *batch)
{
    for (size_t i = 0; i < batch->snapshot.modules.count; i++) {
        for (size_t j = 0; j < COUNT_OF(interpreters); j++) {
            if (text_names_file(batch->snapshot.modules.items[i].path, interpreters[j].file_name)) {
                notices_add(&batch->run->notices,
                            "a recording holds no %s frames, unless a perf map names them: sample "
                            "the live process with --running",
                            interpreters[j].language);
            }
        }
    }
}

static void name_generated_code(struct batch_writer *batch, struct recorded_process *process)
{
    size_t count = process->samples.count;
    const struct thread *threads = batch->threads.items;
    struct target target = {.snapshot = &batch->snapshot, .unrecorded = &process->space.memory};
    struct map_request request = {batch, process, false};
    symbol_hints_record_generated(&target, threads, count, open_perf_map, &request);
    for (size_t i = 0; i < count && !request.was_found && batch->snapshot.facts.count > 0; i++) {
        if (has_generated_code(process, &threads[i].stack)) {
            notices_add(&batch->run->notices,
                        "no names for the generated code of %s: it left no /tmp/perf-PID.map that "
                        "belongs to you or to root",
                        process->command.text);
            break;
        }
    }
    if (!request.was_found) {
        note_interpreters(batch);
    }
}

static void begin_full_snapshot(struct batch_writer *batch, struct recorded_process *process)
{
    struct snapshot *snapshot = &batch->snapshot;
    const struct snapshot *layout = &process->space.layout;
    snapshot_clear(snapshot);
    snapshot->arch = layout->arch;
    snapshot->arch_name = layout->arch->name;
    snapshot->os = "linux";
    snapshot->source = SOURCE_PERF;
    snapshot->input = batch->input->is_named_file ? batch->input->name : NULL;
    snapshot->pid = (int32_t)process->pid;
    snapshot->parent_pid = process->parent_pid;
    batch->memory.count = 0;
    for (size_t i = 0; i < layout->modules.count; i++) {
        const struct module *module = &layout->modules.items[i];
        VECTOR_PUSH(&snapshot->modules, *module);
        if ((module->flags & MODULE_IN_MEMORY) && !(module->flags & MODULE_NO_HEADERS)) {
            struct bytes image = address_space_object(&process->space, module)->contents;
            VECTOR_PUSH(&batch->memory,
                        (struct range){module->start,
                                       min_u64(image.size, module->end - module->start),
                                       RANGE_BYTES, image.data});
        }
    }
}

static void describe_sample(struct batch_writer *batch, const struct walked_sample *sample)
{
    struct snapshot *snapshot = &batch->snapshot;
    bool is_clock = perf_event_is_clock(sample->event);
    snapshot->command = sample->command.text[0] ? sample->command.text : NULL;
    snapshot->time = batch->clock_offset && sample->time ? sample->time + batch->clock_offset : 0;
    snapshot->event = sample->event->name;
    snapshot->running_only = is_clock;
    snapshot->period = is_clock ? max_u64(sample->period, 1) : 0;
    snapshot->weight = is_clock ? 0 : max_u64(sample->period, 1);
}

static struct thread thread_of(const struct walked_sample *sample)
{
    return (struct thread){.tid = (int32_t)sample->tid,
                           .name = sample->name.text[0] ? sample->name.text : NULL,
                           .state = perf_event_is_clock(sample->event) ? "running" : NULL,
                           .kernel = sample->kernel,
                           .walked = sample->stack,
                           .stack = sample->stack};
}

static void begin_batch(struct batch_writer *batch, struct recorded_process *process)
{
    struct snapshot *snapshot = &batch->snapshot;
    /* Where no stream has to be held, the later stages may keep all that they have looked up. */
    snapshot->delta = output_is_nowhere(&batch->run->output) && process == batch->last_process &&
                      process->space.is_written;
    if (!snapshot->delta) {
        begin_full_snapshot(batch, process);
    }
    batch->last_process = process;
    process->space.is_written = true;
    batch->threads.count = 0;
    for (size_t i = 0; i < process->samples.count; i++) {
        VECTOR_PUSH(&batch->threads, thread_of(&process->samples.items[i]));
    }
    snapshot->upcoming = batch->threads.items;
    snapshot->upcoming_count = batch->threads.count;
    name_generated_code(batch, process);
}

static bool write_snapshot(struct batch_writer *batch, bool is_last)
{
    struct run *run = batch->run;
    struct snapshot *snapshot = &batch->snapshot;
    run->snapshots_written++;
    if (!output_is_nowhere(&run->output)) {
        run->last_writer = NULL;
        stream_write_capture(&batch->writer, snapshot, &batch->memory);
        stream_write_marker(&batch->writer, RECORD_END);
        snapshot->facts_in_base = snapshot->facts.count;
        if ((is_last || stream_writer_size(&batch->writer) >= WRITE_SIZE) &&
            !stream_writer_flush(&batch->writer, &run->output, &batch->error)) {
            return false;
        }
    }
    return !run->consume || run->consume(run->context, snapshot, &batch->memory, &batch->error);
}

void batch_write(struct batch_writer *batch, struct recorded_process *process)
{
    size_t count = process->samples.count;
    if (count > 0 && !batch->has_failed) {
        begin_batch(batch, process);
        run_report(batch->run, &batch->run->notices);
    }
    for (size_t i = 0; i < count && !batch->has_failed; i++) {
        describe_sample(batch, &process->samples.items[i]);
        batch->snapshot.sequence = process->written_count++;
        batch->snapshot.threads.count = 0;
        VECTOR_PUSH(&batch->snapshot.threads, batch->threads.items[i]);
        batch->has_failed = !write_snapshot(batch, i + 1 == count);
        batch->memory.count = batch->snapshot.upcoming_count = 0;
        batch->snapshot.delta = true;
    }
    VECTOR_DEINIT(&process->samples);
    arena_deinit(&process->frames);
}

void batch_writer_deinit(struct batch_writer *batch)
{
    snapshot_deinit(&batch->snapshot);
    VECTOR_DEINIT(&batch->threads);
    VECTOR_DEINIT(&batch->memory);
    stream_writer_deinit(&batch->writer);
}
