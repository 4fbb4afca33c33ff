#include "cli/filter.h"

#include "stream/writer.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static void let_writer_finish(UNUSED int signal)
{
}

static void survive_first_interrupt(void)
{
    struct stat status;
    struct sigaction action;
    bool from_pipe =
        fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    if (from_pipe && sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
        action = (struct sigaction){.sa_handler = let_writer_finish,
                                    .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
        sigaction(SIGINT, &action, NULL);
    }
}

enum outcome { VISITED, INPUT_FAILED, RUN_FAILED };

static enum outcome visit_path(const char *path, input_visitor *visit, void *context,
                               struct error *error)
{
    if (strcmp(path, "-") == 0) {
        if (isatty(STDIN_FILENO)) {
            error_set(error, "no input: name a file, or pipe in a stream from btsnap");
            return RUN_FAILED;
        }
        survive_first_interrupt();
    }
    struct input input;
    if (!input_open(&input, path, error)) {
        return INPUT_FAILED;
    }
    enum outcome outcome = visit(context, &input, error) ? VISITED
                           : input.damaged               ? INPUT_FAILED
                                                         : RUN_FAILED;
    input_close(&input);
    return outcome;
}

bool filter_each_input(const struct cli *cli, input_visitor *visit, void *context,
                       struct error *error)
{
    bool failed = false;
    enum outcome outcome = VISITED;
    for (size_t i = 0; i < max_u64(cli->operand_count, 1) && outcome != RUN_FAILED; i++) {
        struct error latest;
        outcome =
            visit_path(cli->operand_count > 0 ? cli->operands[i] : "-", visit, context, &latest);
        if (outcome != VISITED) {
            if (failed) {
                cli_message("%s", error->message);
            }
            *error = latest;
            failed = true;
        }
    }
    return !failed;
}

bool filter_each_snapshot(struct input *input, unsigned parts, snapshot_visitor *visit,
                          void *context, struct error *error)
{
    CLEANUP(stream_reader_deinit) struct stream_reader reader;
    stream_reader_init(&reader, input, parts);
    enum stream_status status;
    while ((status = stream_reader_next(&reader, error)) == STREAM_SNAPSHOT) {
        if ((parts & STREAM_STACKS) && !snapshot_has_stage(&reader.snapshot, STAGE_UNWIND)) {
            input->damaged = true;
            return error_set(error, "%s has no frames: pipe through btunwind", input->name);
        }
        if (!visit(context, &reader, error)) {
            return false;
        }
    }
    input->damaged = status == STREAM_FAILED;
    return !input->damaged;
}

struct filter_state {
    struct filter *filter;
    struct output output;
    struct stream_writer writer;
    bool stacks_changed; /* since the last full snapshot: what was said of the old ones is void */
};

/* Whether the stored records of a stage are just what has been packed from `start` on. */
static bool matches_stored(const struct stream_reader *reader, enum stage stage,
                           const struct buffer *packed, size_t start)
{
    struct cursor fresh = cursor_at(cursor_over(buffer_bytes(packed), LITTLE_ENDIAN_64), start);
    for (size_t i = 0; i < reader->records.count; i++) {
        struct record record = reader->records.items[i];
        if (record_type_stage(record.type) == stage &&
            !bytes_equal(record.bytes, cursor_bytes(&fresh, record.bytes.size))) {
            return false;
        }
    }
    return cursor_left(&fresh) == 0;
}

static void write_stage(struct filter_state *state, const struct stream_reader *reader,
                        enum stage stage)
{
    size_t start = state->writer.packed.count;
    stream_write_stage(&state->writer, &reader->snapshot, stage);
    if (stage == STAGE_UNWIND && state->filter->stage == STAGE_UNWIND) {
        state->stacks_changed = (state->stacks_changed && reader->snapshot.delta) ||
                                !matches_stored(reader, stage, &state->writer.packed, start);
    }
}

static bool holds_target_data(enum record_type type)
{
    return type == RECORD_MEMORY || type == RECORD_REGISTERS || type == RECORD_FACTS ||
           type == RECORD_UNKNOWN;
}

/* Passes the records on, with the stages in `rewritten` written anew, each in its place. */
static void write_snapshot(struct filter_state *state, const struct stream_reader *reader,
                           size_t first, unsigned rewritten, bool dropping)
{
    enum stage next = STAGE_UNWIND;
    for (size_t i = first; i < reader->records.count; i++) {
        struct record record = reader->records.items[i];
        enum stage stage =
            record.type == RECORD_END ? STAGE_SYMBOLS : record_type_stage(record.type);
        if (reader->named_input && next == STAGE_UNWIND && stage > STAGE_CAPTURE) {
            stream_write_input(&state->writer, &reader->snapshot);
        }
        for (; next <= stage; next++) {
            if (rewritten & (1U << next)) {
                write_stage(state, reader, next);
            }
        }
        bool replaced =
            (rewritten & (1U << stage)) || (state->stacks_changed && stage > STAGE_UNWIND);
        if (dropping && record.type == RECORD_CAUSE) {
            stream_write_cause(&state->writer, &reader->snapshot);
        } else if (record.type == RECORD_END ||
                   !(replaced || (dropping && holds_target_data(record.type)))) {
            stream_write_raw(&state->writer, record.bytes);
        }
        if (dropping && record.type == RECORD_HEADER) {
            stream_write_marker(&state->writer, RECORD_DROPPED);
        }
    }
}

/*
 * What btsnap wrote passes through unchanged, so down a pipe it goes first: the next filter reads
 * it while this one works. Sets `sent` to the number of records. A delta is too small to gain.
 */
static bool send_capture_ahead(struct filter_state *state, const struct stream_reader *reader,
                               size_t *sent, struct error *error)
{
    const struct snapshot *snapshot = &reader->snapshot;
    if (!state->output.is_pipe || state->filter->drop_memory || snapshot->delta ||
        !snapshot->arch) {
        return true;
    }
    for (const struct record *record = reader->records.items;
         record->type != RECORD_END && record_type_stage(record->type) == STAGE_CAPTURE; record++) {
        stream_write_raw(&state->writer, record->bytes);
        ++*sent;
    }
    return stream_writer_flush(&state->writer, &state->output, error);
}

static bool filter_snapshot(void *context, struct stream_reader *reader, struct error *error)
{
    struct filter_state *state = context;
    struct filter *filter = state->filter;
    struct snapshot *snapshot = &reader->snapshot;
    /* With the memory gone, only btsym has anything to add. */
    bool passing = snapshot->memory_dropped && filter->stage != STAGE_SYMBOLS;
    if (passing && !snapshot_has_stage(snapshot, filter->stage) &&
        snapshot_has_managed_frames(snapshot)) {
        return error_set(error, "cannot name managed frames: the memory was dropped; run btruntime "
                                "before btsym --drop-memory");
    }
    size_t sent = 0;
    unsigned rewritten = 0;
    bool dropping = filter->drop_memory && reader->records.items[1].type != RECORD_DROPPED;
    state->stacks_changed &= snapshot->delta;
    if (!passing) {
        if (!send_capture_ahead(state, reader, &sent, error) ||
            !filter->process(filter->context, snapshot, error)) {
            return false;
        }
        rewritten = 1U << filter->stage;
    }
    if (dropping) {
        snapshot->memory_dropped = true;
        rewritten |= snapshot->stages & ~(1U << STAGE_CAPTURE);
    }
    write_snapshot(state, reader, sent, rewritten, dropping);
    cli_report(&filter->notices);
    return stream_writer_flush(&state->writer, &state->output, error);
}

static bool filter_input(void *context, struct input *input, struct error *error)
{
    const struct filter *filter = ((struct filter_state *)context)->filter;
    unsigned parts = filter->parts | STREAM_RECORDS | (filter->drop_memory ? STREAM_MANAGED : 0);
    return filter_each_snapshot(input, parts, filter_snapshot, context, error);
}

int filter_run(struct filter *filter, const struct cli *cli)
{
    struct filter_state state = {.filter = filter};
    struct error error;
    bool ok = cli_open_stream_output(cli, &state.output, filter->next_command, &error) &&
              filter_each_input(cli, filter_input, &state, &error);
    ok = output_close(&state.output, ok, &error);
    stream_writer_deinit(&state.writer);
    return cli_finish(ok, &error, &filter->notices);
}
