#include "cli/filter.h"

#include "cli/inputs.h"

#include <unistd.h>

struct filter_state {
    struct filter *filter;
    struct output output;
    struct rewriter rewriter;
    bool is_starved; /* the pipe before it brought nothing */
};

static bool filter_snapshot(void *context, struct stream_reader *reader, struct error *error)
{
    struct filter_state *state = context;
    bool ok = rewriter_take(&state->rewriter, reader, error);
    cli_report(&state->filter->notices);
    return ok;
}

static bool filter_input(void *context, struct input *input, struct error *error)
{
    struct filter_state *state = context;
    unsigned parts = state->filter->parts | rewriter_parts(&state->rewriter) |
                     (state->filter->stage > STAGE_UNWIND ? STREAM_NEEDS_STACKS : 0U);
    state->is_starved = input->head_size == 0 && inputs_is_pipe(input->descriptor);
    return stream_each_snapshot(input, parts, filter_snapshot, state, error);
}

int filter_run(struct filter *filter, const struct cli *cli)
{
    struct filter_state state = {.filter = filter};
    state.rewriter = (struct rewriter){.stages = 1U << filter->stage,
                                       .drop_memory = filter->drop_memory,
                                       .process = filter->process,
                                       .context = filter->context,
                                       .output = &state.output};
    struct error error;
    bool ok = cli_open_stream_output(cli, &state.output, filter->next_command, &error) &&
              inputs_visit_operands(cli, filter_input, &state, &error);
    /* In mid-pipeline, stay quiet about empty input: the stages before and after report it. */
    bool is_silent = state.is_starved && cli->operand_count == 0 && !cli->output_path &&
                     inputs_is_pipe(STDOUT_FILENO);
    ok = output_close(&state.output, ok, &error);
    stream_writer_deinit(&state.rewriter.writer);
    return is_silent ? EXIT_FAILED : cli_finish(ok, &error, &filter->notices);
}
