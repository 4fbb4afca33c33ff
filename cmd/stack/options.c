#include "options.h"

#include "base/file.h"
#include "capture/sources.h"
#include "cli/options/stages.h"

#include <unistd.h>

static const char help[] =
    "Usage: btstack [OPTION]... TARGET...\n"
    "       btstack [OPTION]... -- COMMAND...\n"
    "Show what every thread of a process is doing, and why.\n"
    "A TARGET is a list of pids, a file (a core, a minidump, a perf recording or a\n"
    "btkit stream; - is standard input), or else the name of a process. A COMMAND is\n"
    "run, and its stacks are shown if it crashes or times out.\n"
    "\n"
    "What to capture:\n"
    "  --children         the processes' descendants too\n"
    "  -t TID[,TID...]    only these threads\n"
    "  --rolling          stop one thread at a time, not all at once\n"
    "  --no-tasks         leave out goroutines, virtual threads and asyncio tasks\n"
    "  --tasks            keep those even in sampling, or with -t\n"
    "  --args             command lines too\n"
    "  --kernel           kernel frames too; needs root\n"
    "  --vars             the values of variables too\n"
    "  --timeout SECONDS  capture the command's processes, end them, and exit 124\n"
    "  --on-crash         with --timeout: still capture a crash\n"
    "  --save FILE        also keep the stream, to read again with btstack FILE\n"
    "Sampling:\n"
    "  -d SECONDS         for so long; Ctrl-C stops too\n"
    "  -n COUNT           so many times\n"
    "  -r HZ              so often (99 by default)\n"
    "  --running          only threads that use the processor\n"
    "  --event NAME       from a perf recording, this event and not its first\n"
    "Finding files:\n"
    "  -e EXE             a core's executable, if it has moved\n"
    "  --debug-dir DIR    also look for programs and debug files in DIR\n"
    "  --sysroot DIR      look for the target's files under DIR\n"
    "What to show:\n"
    "  -f FORMAT          text (the default), json or records; or a profile: folded,\n"
    "                     flame, pprof or speedscope\n"
    "  -a, --all          merge, fold and shorten nothing\n"
    "  -g, --group        count equal stacks and crashes over all the snapshots\n"
    "  --thread REGEX     only the threads whose name or whole id matches\n"
    "  --match REGEX      only the stacks with a function that matches\n"
    "  --only KIND        only the managed or the native frames\n"
    "  --fail-on LIST     exit 3 on any of: crash, deadlock, incomplete\n"
    "  -o FILE            write to FILE, not to standard output\n"
    "  --help, --version\n"
    "\n"
    "The other options of btsnap, btunwind, btruntime, btsym and btrender work too.\n"
    "\n"
    "Examples: btstack 42\n"
    "          btstack nginx\n"
    "          btstack core\n"
    "          btstack --timeout 600 -- make check\n"
    "          btstack 42 -d 30 -f flame -o app.svg\n";

static const struct option_entry own_options[] = {
    OPTION_VALUE("save", 0, option_take_text, struct stack_options, save_path),
    {0},
};

static bool is_pid_list(const char *word)
{
    return word[strspn(word, "0123456789, \t\r\n")] == '\0';
}

/* A running process wins over an executable or a folder of its name in the working directory. */
static bool names_running_program(const char *word, const struct stat *status)
{
    struct pid_list pids = {0};
    struct error ignored;
    bool is_running = (status->st_mode & S_IXUSR) && snapshot_find_processes(word, &pids, &ignored);
    VECTOR_DEINIT(&pids);
    return is_running;
}

static bool is_file(const char *word)
{
    struct stat status;
    return strcmp(word, "-") == 0 || strchr(word, '/') ||
           (stat(word, &status) == 0 && !names_running_program(word, &status));
}

static void take_target(struct snapshot_options *capture, char *word)
{
    if (is_pid_list(word)) {
        option_take_ids(&capture->pids, "a list of pids", word);
    } else if (is_file(word)) {
        VECTOR_PUSH(&capture->dumps, word);
    } else {
        VECTOR_PUSH(&capture->names, word);
    }
}

static bool is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static void check_targets(const struct stack_options *options)
{
    const struct snapshot_options *capture = &options->capture;
    const char *output = options->cli.output_path;
    const char *save = options->save_path;
    bool has_target = snapshot_options_are_live(capture) || capture->dumps.count > 0;
    cli_require(has_target || capture->command,
                "nothing to show: give a pid, a process's name, a file, or -- COMMAND");
    cli_require(!has_target || !capture->command, "give targets or a command, not both");
    cli_require(!save || !is_standard_output(save) ||
                    (!is_standard_output(output) && !capture->command && !isatty(STDOUT_FILENO)),
                "--save needs a file");
    cli_require(!save || !output ||
                    (strcmp(save, output) != 0 && !file_paths_are_same(save, output)),
                "--save and -o name the same file");
    capture_options_protect_inputs(capture, "-o", output);
    capture_options_protect_inputs(capture, "--save", save);
}

/* Options may follow a target, so only "--" can start a command. Returns the count before it. */
static int split_off_command(struct snapshot_options *capture, int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            capture->command = i + 1 < argc ? &argv[i + 1] : NULL;
            return i;
        }
    }
    return argc;
}

void stack_options_parse(struct stack_options *options, int argc, char **argv)
{
    *options = (struct stack_options){
        .cli = {.program = "btstack",
                .help = help,
                .usage_status = capture_usage_status(argc, argv)},
        .stages.unwind = UNWIND_DEFAULTS,
    };
    struct snapshot_options *capture = &options->capture;
    struct pipeline_options *stages = &options->stages;
    const struct option_table tables[] = {
        {own_options, options},
        {capture_option_table, capture},
        {unwind_option_table, &stages->unwind},
        {runtime_option_table, &stages->describe},
        {symbol_option_table, &stages->symbols},
        {render_option_table, &stages->render},
        {file_option_table, &capture->files},
        {file_option_table, &stages->symbols.session.files},
    };
    options_parse(&options->cli, tables, COUNT_OF(tables), split_off_command(capture, argc, argv),
                  argv);
    for (size_t i = 0; i < options->cli.operand_count; i++) {
        take_target(capture, options->cli.operands[i]);
    }
    check_targets(options);
    capture_options_finish(capture);
    symbol_options_finish(&stages->symbols);
    render_options_finish(&stages->render);
}
