/* btsnap: a live process, a core or a command in, a stream out. */
#include "capture/sources.h"
#include "cli/inputs.h"
#include "cli/options/stages.h"

static const char help[] =
    "Usage: btsnap -p PID[,PID...] [OPTION]...\n"
    "       btsnap -c CORE [-c CORE]... [OPTION]...\n"
    "       btsnap -o FILE [OPTION]... -- COMMAND...\n"
    "Write the threads, registers and stacks of a process as a btkit stream.\n"
    "\n"
    "A live process:\n"
    "  -p PID[,PID...]    the processes\n"
    "  --name NAME        the processes of that name, as pgrep -x finds them\n"
    "  -t TID[,TID...]    only these threads\n"
    "  --children         their descendants too\n"
    "  --rolling          stop one thread at a time, not all at once\n"
    "  --kernel           also keep kernel frames; needs root\n"
    "Sampling it:\n"
    "  -r HZ              snapshots a second (99 by default)\n"
    "  -n COUNT           stop after COUNT snapshots\n"
    "  -d SECONDS         stop after SECONDS; Ctrl-C stops too\n"
    "  --running          only threads that use the processor\n"
    "A core, a minidump or a perf recording, which may be compressed:\n"
    "  -c CORE            the file, or each in turn; - is standard input\n"
    "  --event NAME       from a recording, this event and not its first\n"
    "  -e EXE             the executable, if it has moved\n"
    "  --sysroot DIR      look for the target's files under DIR\n"
    "  --debug-dir DIR    also look for them in DIR, by build ID\n"
    "A command, whose exit status becomes btsnap's:\n"
    "  --on-crash         capture whichever of its processes crashes (the default)\n"
    "  --timeout SECONDS  then capture all its processes, end them, and exit 124\n"
    "  -r HZ              sample it\n"
    "Any of these:\n"
    "  --no-tasks         leave out goroutines, virtual threads and asyncio tasks\n"
    "  --tasks            keep those even in sampling, or with -t\n"
    "  --args             also keep command lines\n"
    "  --vars             also keep the values of variables\n"
    "  --full             also keep all private writable memory\n"
    "  -o FILE            write to FILE, not to standard output\n"
    "  --help, --version\n"
    "\n"
    "Example: btsnap -p 42 | btunwind | btruntime | btsym | btrender\n";

static void parse_options(struct cli *cli, struct snapshot_options *options, int argc, char **argv)
{
    const struct option_table tables[] = {{capture_option_table, options},
                                          {file_option_table, &options->files}};
    options_parse(cli, tables, COUNT_OF(tables), argc, argv);
    options->command = cli->operand_count > 0 ? cli->operands : NULL;
    cli->operand_count = 0;
    int sources =
        snapshot_options_are_live(options) + (options->dumps.count > 0) + !!options->command;
    cli_require(sources > 0, "nothing to capture: give -p PID, -c CORE, or -- COMMAND");
    cli_require(sources == 1, "give only one of -p, -c and a command");
    cli_require(
        !options->command || (cli->output_path && strcmp(cli->output_path, "-") != 0),
        "a command needs -o FILE, since standard output is its own; for a process, use -p PID");
    capture_options_finish(options);
    capture_options_protect_inputs(options, "-o", cli->output_path);
}

static bool capture_dump(void *run, struct input *input, struct error *error)
{
    return snapshot_dump(run, input, error);
}

static bool capture_targets(struct run *run, struct snapshot_options *options, struct error *error)
{
    for (size_t i = 0; i < options->names.count; i++) {
        if (!snapshot_find_processes(options->names.items[i], &options->pids, error)) {
            return false;
        }
    }
    return options->dumps.count > 0
               ? inputs_visit(options->dumps.items, options->dumps.count, capture_dump, run, error)
               : snapshot_live(run, error);
}

static int run_command(struct run *run, const struct cli *cli)
{
    struct command_outcome outcome = snapshot_command(run);
    if (outcome.is_kept && !run->options->sampling) {
        cli_message("the stacks are in %s", cli->output_path);
    }
    return outcome.status;
}

int main(int argc, char **argv)
{
    struct cli cli = {.program = "btsnap",
                      .help = help,
                      .usage_status = capture_usage_status(argc, argv),
                      .options_come_first = true};
    CLEANUP(snapshot_options_deinit) struct snapshot_options options = {0};
    parse_options(&cli, &options, argc, argv);
    struct run run = {
        .options = &options, .report = cli_report, .show_progress = cli_show_progress};
    run.finder = finder_new(&options.files, &run.notices);

    struct error error;
    int status;
    bool ok = cli_open_stream_output(&cli, &run.output, "btunwind | btruntime | btsym | btrender",
                                     &error);
    if (ok && options.command) {
        status = run_command(&run, &cli);
    } else {
        ok = ok && capture_targets(&run, &options, &error);
        status = cli_finish(output_close(&run.output, ok, &error), &error, &run.notices);
        status = options.command ? EXIT_COMMAND_NOT_RUN : status;
    }
    finder_free(run.finder);
    notices_deinit(&run.notices);
    return status;
}
