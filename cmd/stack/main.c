/* btstack: all five stages in one process. */
#include "options.h"

#include "capture/sources.h"
#include "cli/inputs.h"
#include "cli/options/stages.h"

#include <signal.h>

enum {
    /* Naming frames would make the sampler miss ticks, so up to this many bytes of samples wait. */
    WAITING_SAMPLES_LIMIT = 64 * MIB,
    /* At this many samples a second, or fewer, there is time to show each as it comes. */
    SLOW_RATE = 2,
};

struct stack_run {
    struct stack_options options;
    struct run run;
    struct output output;
    struct output staged_stream; /* with --drop-memory, it is this one that --save keeps */
    struct pipeline pipeline;
    struct buffer waiting; /* snapshots, encoded, that the later stages have yet to see */
};

static bool show_waiting(struct stack_run *stack, struct error *error)
{
    struct bytes snapshots = buffer_bytes(&stack->waiting);
    stack->waiting.count = 0;
    return pipeline_feed(&stack->pipeline, snapshots, error);
}

static bool consume_snapshot(void *context, struct snapshot *snapshot,
                             const struct range_list *memory, struct error *error)
{
    struct stack_run *stack = context;
    const struct snapshot_options *options = &stack->options.capture;
    if (!stack->run.output.copy) {
        return pipeline_take_capture(&stack->pipeline, snapshot, memory, error);
    }
    bool is_due = !options->command && options->sampling && options->rate <= SLOW_RATE;
    bool is_full = stack->waiting.count >= WAITING_SAMPLES_LIMIT;
    /* A command's crashes are shown only if it fails in the end. */
    bool may_show = !options->command || options->sampling;
    return !(may_show && (is_due || is_full)) || show_waiting(stack, error);
}

/* A single snapshot is handed over as it is. Several are all taken before any is shown. */
static void expect_snapshots(struct stack_run *stack, bool several)
{
    bool is_direct = !several && pipeline_can_take_captures(&stack->options.stages);
    stack->run.output.copy = is_direct ? NULL : &stack->waiting;
}

static bool shows_only_frames(const struct stack_options *options)
{
    const struct render_options *render = &options->stages.render;
    return !options->save_path && !options->capture.variables && !options->stages.describe.slots &&
           !render->registers && !render->all && strcmp(render->format->name, "text") == 0;
}

static bool show_file(void *context, struct input *input, struct error *error)
{
    struct stack_run *stack = context;
    struct render *render = &stack->pipeline.render;
    if (snapshot_recognize_dump(input)) {
        stack->options.capture.frames_suffice = shows_only_frames(&stack->options);
        expect_snapshots(stack, false);
        return snapshot_dump(&stack->run, input, error) && show_waiting(stack, error);
    }
    if (input->head_size > 0 && !stream_recognize(input) && !render_takes_text(render, input)) {
        input->damaged = true;
        return error_set(
            error,
            "cannot read %s: it is not a core, a minidump, a perf recording or a btkit stream",
            input->name);
    }
    if (stack->run.output.name) {
        input->damaged = true;
        return error_set(error, "cannot use --save with %s: it is saved already", input->name);
    }
    return pipeline_take_input(&stack->pipeline, input, error);
}

/* What was captured before a failure is still shown. */
static bool show_rest(struct stack_run *stack, bool succeeded, struct error *error)
{
    struct error later_error;
    return show_waiting(stack, succeeded ? error : &later_error) && succeeded;
}

static bool show_processes(struct stack_run *stack, struct error *error)
{
    struct snapshot_options *options = &stack->options.capture;
    for (size_t i = 0; i < options->names.count; i++) {
        const char *name = options->names.items[i];
        if (!snapshot_find_processes(name, &options->pids, error)) {
            return error_set(error, "no process or file is named %s", name);
        }
    }
    bool several = options->pids.count > 1 || options->children || options->sampling;
    options->frames_suffice = !several && shows_only_frames(&stack->options);
    expect_snapshots(stack, several);
    return show_rest(stack, snapshot_live(&stack->run, error), error);
}

static bool show_targets(struct stack_run *stack, struct error *error)
{
    const struct snapshot_options *options = &stack->options.capture;
    bool ok = !snapshot_options_are_live(options) || show_processes(stack, error);
    if (options->dumps.count == 0) {
        return ok;
    }
    struct error failure;
    if (!inputs_visit(options->dumps.items, options->dumps.count, show_file, stack, &failure)) {
        if (!ok) {
            cli_message("%s", error->message);
        }
        *error = failure;
        return false;
    }
    return ok;
}

static bool open_outputs(struct stack_run *stack, struct error *error)
{
    struct stack_options *options = &stack->options;
    struct output *saved =
        options->stages.symbols.drop_memory ? &stack->staged_stream : &stack->run.output;
    stack->run.output = stack->staged_stream = OUTPUT_NO_FILE;
    return render_open_output(&options->stages.render, &options->cli, &stack->output, error) &&
           (!options->save_path || output_open(saved, options->save_path, NULL, 0, error));
}

static int finish(struct stack_run *stack, bool succeeded, struct error *error)
{
    struct notices *notices = &stack->pipeline.render.notices;
    succeeded = pipeline_close(&stack->pipeline, succeeded, error);
    succeeded = output_close(&stack->run.output, succeeded, error);
    succeeded = output_close(&stack->staged_stream, succeeded, error);
    cli_report(&stack->run.notices);
    notices->finding |= stack->run.notices.finding;
    return cli_finish(succeeded, error, notices);
}

/* The command's own failure says more than ours, so that status is the one that is kept. */
static int show_command(struct stack_run *stack, struct error *error)
{
    sigset_t signals;
    sigprocmask(SIG_BLOCK, NULL, &signals);
    expect_snapshots(stack, true);
    struct command_outcome outcome = snapshot_command(&stack->run);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    if (!outcome.is_kept) {
        output_close(&stack->output, false, error);
        return outcome.status;
    }
    int status = finish(stack, show_waiting(stack, error), error);
    return outcome.status != EXIT_DONE ? outcome.status
           : status == EXIT_FAILED     ? EXIT_COMMAND_NOT_RUN
                                       : status;
}

int main(int argc, char **argv)
{
    /* Static, so that nobody waits at exit for its tables to be freed. */
    static struct stack_run stack;
    struct stack_options *options = &stack.options;
    stack_options_parse(options, argc, argv);
    stack.run = (struct run){.options = &options->capture,
                             .report = cli_report,
                             .show_progress = cli_show_progress,
                             .consume = consume_snapshot,
                             .context = &stack};
    stack.run.finder = finder_new(&options->capture.files, &stack.run.notices);

    struct error error;
    struct render *render = &stack.pipeline.render;
    bool ok = open_outputs(&stack, &error);
    pipeline_init(&stack.pipeline, &options->stages, &stack.output, &stack.staged_stream);
    stack.run.cache_directory = stack.pipeline.symbols.session.cache_directory;
    ok = ok && (!render->options.baseline ||
                render_baseline(render, pipeline_take_input, &stack.pipeline, &error));
    if (!options->capture.command) {
        return finish(&stack, ok && show_targets(&stack, &error), &error);
    }
    if (!ok) {
        finish(&stack, false, &error);
        return EXIT_COMMAND_NOT_RUN;
    }
    return show_command(&stack, &error);
}
