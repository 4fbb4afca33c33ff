#include "capture/capture.h"

#include "base/text.h"
#include "capture/fingerprints.h"
#include "capture/signal_frames.h"
#include "cause/find.h"
#include "runtime/tasks.h"
#include "snapshot/variables.h"
#include "target/symbol_hints.h"

enum {
    /* A reader holds a full snapshot and its deltas, so these bound its memory. */
    CHAIN_SNAPSHOT_LIMIT = 1000,
    CHAIN_BYTE_LIMIT = 16 * MIB,
    IMAGE_SIZE_LIMIT = MIB,
    FRAME_SIZE_LIMIT = 64 * KIB,
    /* What is kept above a root frame's sp: room for the slots that another method may read. */
    ROOT_FRAME_SIZE = 64,
};

void capture_init(struct capture *capture, struct run *run, const struct arch *arch,
                  struct memory *source)
{
    *capture = (struct capture){.run = run};
    recorder_init(&capture->recorder, source);
    capture->recorder.keeps_history = run->options->sampling;
    capture->snapshot.memory = &capture->recorder.memory;
    capture->target = (struct target){
        .snapshot = &capture->snapshot,
        .arch = arch,
        .memory = &capture->recorder.memory,
        .notices = &run->notices,
        .unrecorded = &capture->recorder.unrecorded,
        .source = source,
        .lists_tasks = snapshot_options_want_tasks(run->options),
        .finder = run->finder,
        .open_module = finder_open_module,
        .open_debug = finder_open_debug,
        .open_companion = finder_open_companion,
    };
}

static void release_walkers(struct capture *capture)
{
    runtime_set_deinit(&capture->runtimes);
    unwinder_free(capture->unwinder);
    capture->unwinder = NULL;
}

void capture_deinit(struct capture *capture)
{
    release_walkers(capture);
    environment_deinit(&capture->environment);
    recorder_deinit(&capture->recorder);
    value_keeper_deinit(&capture->values);
    snapshot_deinit(&capture->snapshot);
    arena_deinit(&capture->scratch);
    stream_writer_deinit(&capture->writer);
}

static bool lists_tasks(const struct capture *capture)
{
    return capture->target.lists_tasks && runtime_set_has_tasks(&capture->runtimes);
}

static bool may_write_delta(const struct capture *capture)
{
    /* What a runtime cached as it listed tasks was not recorded, and a delta might need it. */
    /* With --vars, memory that an earlier sample kept would pass for current. */
    if (lists_tasks(capture) || capture->run->options->variables) {
        return false;
    }
    bool follows_own =
        capture->backlog ? capture->backlog->count > 0 : capture->run->last_writer == capture;
    return capture->written && follows_own && capture->chain_snapshots < CHAIN_SNAPSHOT_LIMIT &&
           capture->chain_bytes < max_u64(CHAIN_BYTE_LIMIT, 2 * capture->full_bytes);
}

void capture_begin(struct capture *capture, bool want_delta)
{
    struct snapshot *snapshot = &capture->snapshot;
    bool delta = want_delta && may_write_delta(capture);
    recorder_next(&capture->recorder, delta);
    arena_reset(&capture->scratch);
    if (delta) {
        for (size_t i = 0; i < snapshot->threads.count; i++) {
            struct thread *thread = &snapshot->threads.items[i];
            thread->carried = true;
            thread->stack = (struct stack){.end = thread->stack.end};
            thread->managed.count = 0;
        }
        runtime_set_refresh(&capture->runtimes);
    } else {
        /* Their caches would hide reads that the new snapshot has to record. */
        release_walkers(capture);
        snapshot_clear(snapshot);
        value_keeper_reset(&capture->values);
        snapshot->arch = capture->target.arch;
        snapshot->arch_name = snapshot->arch->name;
        snapshot->running_only = capture->run->options->running_only;
        snapshot->has_values = capture->run->options->variables || capture->run->options->full;
        capture->chain_snapshots = capture->chain_bytes = 0;
    }
    snapshot->delta = delta;
    capture->written = false;
}

bool capture_select_threads(struct capture *capture)
{
    struct thread *threads = capture->snapshot.threads.items;
    size_t kept = 0;
    for (size_t i = 0; i < capture->snapshot.threads.count; i++) {
        if (snapshot_options_want_thread(capture->run->options, threads[i].tid)) {
            size_t place = threads[i].crashed ? 0 : kept;
            if (place != i) {
                struct thread thread = threads[i];
                memmove(&threads[place + 1], &threads[place], (kept - place) * sizeof(thread));
                threads[place] = thread;
            }
            kept++;
        }
    }
    capture->snapshot.threads.count = kept;
    return kept > 0;
}

/* Whether copies of the environment must be erased: not if nobody will see the stacks' bytes. */
static bool keeps_stacks_private(const struct capture *capture)
{
    const struct snapshot_options *options = capture->run->options;
    return !options->full && !options->frames_suffice;
}

void capture_prepare(struct capture *capture)
{
    struct snapshot *snapshot = &capture->snapshot;
    if (capture->unwinder) {
        return;
    }
    if (capture->run->options->kernel &&
        !(text_equal(snapshot->source, "live") && text_equal(snapshot->os, "linux"))) {
        notices_add(&capture->run->notices,
                    "no kernel frames: only live Linux processes and perf recordings have them");
    }
    const struct mapping *main_stack = mappings_find(&snapshot->mappings, capture->private_start);
    capture->recorder.private_start = capture->private_start;
    capture->recorder.private_end = main_stack ? main_stack->end : 0;
    if (keeps_stacks_private(capture)) {
        environment_read(&capture->environment, capture->recorder.source, capture->private_start,
                         capture->recorder.private_end);
    }
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        struct module *module = &snapshot->modules.items[i];
        if (module->flags & MODULE_IN_MEMORY) {
            memory_touch(capture->target.memory, module->start,
                         min_u64(module->end - module->start, IMAGE_SIZE_LIMIT));
        } else if (module->fingerprint.size == 0) {
            fingerprints_begin(capture, module);
        }
    }
    capture->unwinder = unwinder_new(&capture->target);
    unwinder_prepare(capture->unwinder);
    runtime_set_init(&capture->runtimes, &capture->target, capture->unwinder);
}

void capture_refresh(struct capture *capture)
{
    recorder_refresh(&capture->recorder);
    runtime_set_refresh(&capture->runtimes);
}

bool capture_needs_pause(const struct capture *capture, const struct thread *thread)
{
    return thread->stack_top == 0 || capture->run->options->variables ||
           runtime_set_needs_pause(&capture->runtimes, thread);
}

void capture_observe(struct capture *capture, const struct thread *thread, uint64_t address,
                     struct bytes copy)
{
    struct memory stack = memory_of_bytes(address, copy, capture->target.memory->encoding);
    runtime_set_observe(&capture->runtimes, thread, &stack);
}

/* Frames that lie outside the stack copy, as under a signal stack or on a fiber, are kept whole. */
static void keep_frames_elsewhere(struct capture *capture, const struct thread *thread)
{
    const struct stack *stack = &thread->stack;
    for (size_t i = 0; i + 1 < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        bool in_copy = frame->sp >= stack->frames[0].sp && frame->sp < thread->stack_top;
        uint64_t size = frame[1].sp - frame->sp;
        if (!in_copy && size <= FRAME_SIZE_LIMIT &&
            !(frame->flags & (FRAME_SIGNAL | FRAME_SWITCHES_STACK)) &&
            !(frame[1].flags & FRAME_AFTER_GAP)) {
            uint8_t *copy = arena_allocate(&capture->scratch, size);
            size = memory_read_prefix(capture->target.unrecorded, frame->sp, copy, size);
            recorder_add_block(&capture->recorder, frame->sp, (struct bytes){copy, size});
        }
    }
}

/*
 * Above the root lie thread-local variables, which no walker reads. The main stack has none, and on
 * PowerPC what marks its root lies above that frame. With no thread pointer to end it, the copy may
 * also hold a neighbouring mapping, in which a runtime's unwinding may have read.
 */
static void trim_above_root(struct capture *capture, const struct thread *thread)
{
    const struct stack *stack = &thread->stack;
    if (capture->run->options->full || stack->count == 0 || thread->stack_top == 0 ||
        thread->stack_top == capture->private_start || strcmp(stack->end, END_COMPLETE) != 0 ||
        (thread->stack_top != thread->thread_pointer && runtime_set_unwinds(&capture->runtimes))) {
        return;
    }
    uint64_t highest = 0;
    for (size_t i = 0; i < stack->count; i++) {
        highest = stack->frames[i].sp < thread->stack_top ? max_u64(highest, stack->frames[i].sp)
                                                          : highest;
    }
    if (highest == stack->frames[stack->count - 1].sp) {
        recorder_trim_block(&capture->recorder, highest + ROOT_FRAME_SIZE, thread->stack_top);
    }
}

void capture_walk(struct capture *capture, struct thread *thread)
{
    struct unwind_options options = UNWIND_DEFAULTS;
    thread->stack = unwinder_walk(capture->unwinder, thread, options, &capture->scratch);
    keep_frames_elsewhere(capture, thread);
    trim_above_root(capture, thread);
    if (capture->run->options->variables && !capture->run->options->full) {
        value_keeper_keep(&capture->values, &capture->target, thread);
    }
    struct describe_options everything = {.variables = capture->snapshot.has_values, .slots = true};
    runtime_set_describe(&capture->runtimes, thread, everything, &capture->scratch);
    if (strcmp(thread->stack.end, END_COMPLETE) != 0) {
        options.methods |= METHOD_SCAN;
        unwinder_walk(capture->unwinder, thread, options, &capture->scratch);
    }
    signal_frames_erase_vectors(capture, thread);
}

void capture_keep_writable(struct capture *capture)
{
    const struct mappings *mappings = &capture->snapshot.mappings;
    for (size_t i = 0; i < mappings->count; i++) {
        const struct mapping *mapping = &mappings->items[i];
        if ((mapping->flags & (MAPPING_WRITE | MAPPING_SHARED | MAPPING_DEVICE)) == MAPPING_WRITE) {
            uint64_t end = mapping->end == capture->recorder.private_end ? capture->private_start
                                                                         : mapping->end;
            recorder_copy_block(&capture->recorder, mapping->start, end - mapping->start);
        }
    }
}

static bool encode(struct capture *capture, const struct range_list *memory, struct error *error)
{
    struct snapshot *snapshot = &capture->snapshot;
    stream_write_capture(&capture->writer, snapshot, memory);
    stream_write_marker(&capture->writer, RECORD_END);
    snapshot->facts_in_base = snapshot->facts.count;
    uint64_t size = stream_writer_size(&capture->writer);
    capture->full_bytes = snapshot->delta ? capture->full_bytes : size;
    capture->chain_bytes += size;
    capture->chain_snapshots++;
    capture->written = true;
    if (capture->backlog) {
        stream_writer_move(&capture->writer, capture->backlog);
        return true;
    }
    capture->run->last_writer = capture;
    return stream_writer_flush(&capture->writer, &capture->run->output, error);
}

/* A fact says where, so that no variable is later read from the zeros. */
static void erase_environment(struct capture *capture)
{
    struct snapshot *snapshot = &capture->snapshot;
    CLEANUP(buffer_deinit) struct buffer erased = {0};
    const struct range_list *blocks = &capture->recorder.block_list;
    for (size_t i = 0; i < blocks->count && keeps_stacks_private(capture); i++) {
        environment_erase(&capture->environment, blocks->items[i], &snapshot->mappings,
                          snapshot->arch->encoding, &erased);
    }
    const struct fact *earlier = snapshot_find_fact(snapshot, 0, FACT_ERASED);
    if (earlier ? !bytes_equal(earlier->value, buffer_bytes(&erased)) : erased.count > 0) {
        snapshot_add_fact(snapshot, (struct fact){0, FACT_ERASED, buffer_bytes(&erased)});
    }
}

bool capture_write(struct capture *capture, struct error *error)
{
    struct snapshot *snapshot = &capture->snapshot;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct thread *thread = &snapshot->threads.items[i];
        if (!thread->carried) {
            symbol_hints_record(&capture->target, &thread->stack);
        }
    }
    cause_find(&capture->target, &capture->runtimes);
    /* It was caught in an exit that turns out to be no crash. */
    if (snapshot_crashed_thread(snapshot) && !snapshot->cause.kind) {
        return true;
    }
    runtime_set_finish(&capture->runtimes);
    if (lists_tasks(capture)) {
        runtime_set_list_tasks(&capture->runtimes,
                               (struct describe_options){.variables = snapshot->has_values},
                               &capture->scratch);
    }
    for (size_t i = 0; i < snapshot->tasks.stacks.count; i++) {
        symbol_hints_record(&capture->target, &snapshot->tasks.stacks.items[i].stack);
    }
    fingerprints_finish(capture);
    erase_environment(capture);

    snapshot->command_line = capture->run->options->arguments ? snapshot->command_line : NULL;
    snapshot->sequence = capture->snapshot_count++;
    struct run *run = capture->run;
    run->snapshots_written++;
    run_report(run, &run->notices);
    const struct range_list *memory = recorder_finish(&capture->recorder);
    return (output_is_nowhere(&run->output) || encode(capture, memory, error)) &&
           (!run->consume || run->consume(run->context, snapshot, memory, error));
}

bool capture_write_backlog(struct run *run, struct buffer *backlog, struct error *error)
{
    struct bytes snapshots = buffer_bytes(backlog);
    if (snapshots.size == 0) {
        return true;
    }
    backlog->count = 0;
    run->last_writer = NULL;
    return output_write(&run->output, snapshots, error) && output_commit(&run->output, error);
}

bool capture_still_target(struct capture *capture, struct error *error)
{
    capture_prepare(capture);
    capture_refresh(capture);
    for (size_t i = 0; i < capture->snapshot.threads.count; i++) {
        struct thread *thread = &capture->snapshot.threads.items[i];
        struct extent stack = capture_stack_extent(capture, thread);
        recorder_copy_block(&capture->recorder, stack.address, stack.size);
        capture_walk(capture, thread);
    }
    if (capture->run->options->full) {
        capture_keep_writable(capture);
    }
    return capture_write(capture, error);
}
