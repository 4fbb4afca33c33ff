#include "capture/options.h"

#include "base/file.h"

#include <limits.h>

static const char help[] =
    "Usage: btsnap -p PID[,PID...] [OPTION]...\n"
    "       btsnap -c CORE [OPTION]...\n"
    "       btsnap -o FILE [OPTION]... -- COMMAND...\n"
    "Write the threads, registers and stacks of a process as a btkit stream.\n"
    "\n"
    "A live process:\n"
    "  -p PID[,PID...]    the processes\n"
    "  -t TID[,TID...]    only these threads\n"
    "  --children         their descendants too\n"
    "  --rolling          stop one thread at a time, not all at once\n"
    "Sampling it:\n"
    "  -r HZ              snapshots a second (99 by default)\n"
    "  -n COUNT           stop after COUNT snapshots\n"
    "  -d SECONDS         stop after SECONDS; Ctrl-C stops too\n"
    "  --running          only threads that are on a CPU, or waiting for one\n"
    "A core or a minidump, which may be compressed:\n"
    "  -c CORE            the file; - is standard input\n"
    "  -e EXE             the executable, if it has moved\n"
    "  --sysroot DIR      look for the target's files under DIR\n"
    "  --debug-dir DIR    also look for them in DIR, by build ID\n"
    "A command, whose exit status becomes btsnap's:\n"
    "  --on-crash         capture whichever of its processes crashes (the default)\n"
    "  --timeout SECONDS  then capture all its processes, end them, and exit 124\n"
    "  -r HZ              sample it\n"
    "Any of these:\n"
    "  --vars             also keep the values of variables\n"
    "  --full             also keep all private writable memory\n"
    "  -o FILE            write to FILE, not to standard output\n"
    "  --help, --version\n"
    "\n"
    "Example: btsnap -p 42 | btunwind | btruntime | btsym | btrender\n";

enum {
    OPTION_CHILDREN = OPTION_FIRST_FREE,
    OPTION_ROLLING,
    OPTION_RUNNING,
    OPTION_SYSROOT,
    OPTION_DEBUG_DIR,
    OPTION_ON_CRASH,
    OPTION_TIMEOUT,
    OPTION_VARS,
    OPTION_FULL,
};

/* Off the round number, so that samples do not fall in step with the target's timers. */
enum { DEFAULT_RATE = 99 };

static const struct option long_options[] = {
    {"children", no_argument, NULL, OPTION_CHILDREN},
    {"rolling", no_argument, NULL, OPTION_ROLLING},
    {"running", no_argument, NULL, OPTION_RUNNING},
    {"sysroot", required_argument, NULL, OPTION_SYSROOT},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"on-crash", no_argument, NULL, OPTION_ON_CRASH},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"vars", no_argument, NULL, OPTION_VARS},
    {"full", no_argument, NULL, OPTION_FULL},
    CLI_COMMON_OPTIONS,
};

/* White space separates too, so that what pidof and pgrep print can be passed as it is. */
static void parse_ids(const char *option, const char *text, struct pid_list *ids)
{
    static const char separators[] = ", \t\r\n";
    CLEANUP(arena_deinit) struct arena words = {0};
    text += strspn(text, separators);
    do {
        size_t length = strcspn(text, separators);
        const char *word = arena_text(&words, text, length);
        pid_list_add_once(ids, (pid_t)cli_parse_integer(option, word, 1, INT_MAX));
        text += length + strspn(text + length, separators);
    } while (*text);
}

static void parse_option(struct snapshot_options *options, int option)
{
    options->children |= option == OPTION_CHILDREN;
    options->rolling |= option == OPTION_ROLLING;
    options->running_only |= option == OPTION_RUNNING;
    options->on_crash |= option == OPTION_ON_CRASH;
    options->variables |= option == OPTION_VARS;
    options->full |= option == OPTION_FULL;
    options->sampling |= option == 'n' || option == 'd' || option == 'r';
    switch (option) {
    case 'p':
        parse_ids("-p", optarg, &options->pids);
        break;
    case 't':
        parse_ids("-t", optarg, &options->tids);
        break;
    case 'c':
        options->core_path = optarg;
        break;
    case 'e':
        options->files.executable = optarg;
        break;
    case 'n':
        options->count = cli_parse_integer("-n", optarg, 1, UINT32_MAX);
        break;
    case 'd':
        options->duration = cli_parse_positive("-d", optarg);
        break;
    case 'r':
        options->rate = cli_parse_positive("-r", optarg);
        break;
    case OPTION_TIMEOUT:
        options->timeout = cli_parse_positive("--timeout", optarg);
        break;
    case OPTION_SYSROOT:
        options->files.sysroot = optarg;
        break;
    case OPTION_DEBUG_DIR:
        VECTOR_PUSH(&options->files.debug_directories, optarg);
        break;
    default:
        break;
    }
}

static void require(bool condition, const char *message)
{
    if (!condition) {
        cli_usage_error("%s", message);
    }
}

static void check_combination(const struct snapshot_options *options)
{
    bool live = options->pids.count > 0;
    bool core = options->core_path != NULL;
    bool command = options->command != NULL;
    const char *output = options->cli.output_path;
    require(live || core || command, "nothing to capture: give -p PID, -c CORE, or -- COMMAND");
    require(live + core + command == 1, "give only one of -p, -c and a command");
    require(!command || (output && strcmp(output, "-") != 0),
            "a command needs -o FILE, since standard output is its own; for a process, use -p PID");
    require(command || !(options->on_crash || options->timeout > 0),
            "--on-crash and --timeout need a command");
    require(!core || !(options->sampling || options->children || options->rolling ||
                       options->running_only),
            "-n, -d, -r, --running, --children and --rolling need a live process");
    require(!options->on_crash || !options->sampling,
            "--on-crash does not go with sampling: a thread can have only one tracer");
    require(core || !options->files.executable, "-e needs -c");
    require(!command || options->tids.count == 0, "-t does not go with a command");
    require(!options->sampling || !options->full, "--full does not go with sampling");
    require(!file_paths_are_same(output, options->core_path) &&
                !file_paths_are_same(output, options->files.executable),
            "-o names an input, which would be lost");
}

void snapshot_options_parse(struct snapshot_options *options, int argc, char **argv)
{
    *options = (struct snapshot_options){
        .cli = {.program = "btsnap",
                .help = help,
                .short_options = "+p:t:c:e:n:d:r:o:h",
                .long_options = long_options},
        .rate = DEFAULT_RATE,
    };
    /* Around a command, status 2 could be its own. */
    for (int i = 1; i < argc; i++) {
        options->cli.usage_status =
            strcmp(argv[i], "--") == 0 ? EXIT_COMMAND_NOT_RUN : options->cli.usage_status;
    }
    for (int option; (option = cli_next_option(&options->cli, argc, argv)) != -1;) {
        parse_option(options, option);
    }
    options->command = options->cli.operand_count > 0 ? options->cli.operands : NULL;
    options->cli.operand_count = 0;
    check_combination(options);
    /* A download must never hold up a live target. */
    options->files.offline = !options->core_path;
    options->on_crash |= options->command && options->timeout <= 0 && !options->sampling;
}

void snapshot_options_deinit(struct snapshot_options *options)
{
    VECTOR_DEINIT(&options->pids);
    VECTOR_DEINIT(&options->tids);
    VECTOR_DEINIT(&options->files.debug_directories);
}

bool snapshot_options_want_thread(const struct snapshot_options *options, int64_t tid)
{
    return options->tids.count == 0 || pid_list_has(&options->tids, tid);
}
