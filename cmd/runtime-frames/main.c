/* btruntime: names managed frames, and finds out what each thread waits for. */
#include "cli/filter.h"
#include "runtime/replay.h"

static const char help[] =
    "Usage: btruntime [OPTION]... [FILE]...\n"
    "Add Java, Mono and Python frames, thread names and lock owners to the unwound\n"
    "snapshots in the FILEs, or on standard input.\n"
    "\n"
    "  --vars            add arguments and locals (Mono; capture with btsnap --vars)\n"
    "  --slots           add the slots of interpreted frames (HotSpot)\n"
    "  --debug-dir DIR   also look for assemblies and their symbol files in DIR\n"
    "  --sysroot DIR     look for the target's files under DIR\n"
    "  -o FILE           write to FILE, not to standard output\n"
    "  --help, --version\n"
    "\n"
    "Example: btsnap -p 42 | btunwind | btruntime | btsym | btrender\n";

enum { OPTION_VARS = OPTION_FIRST_FREE, OPTION_SLOTS, OPTION_DEBUG_DIR, OPTION_SYSROOT };

static const struct option long_options[] = {
    {"vars", no_argument, NULL, OPTION_VARS},
    {"slots", no_argument, NULL, OPTION_SLOTS},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"sysroot", required_argument, NULL, OPTION_SYSROOT},
    CLI_COMMON_OPTIONS,
};

struct describing {
    struct describe_options options;
    struct replay replay;
};

static bool describe_snapshot(void *context, struct snapshot *snapshot, struct error *error)
{
    struct describing *describing = context;
    if (!replay_begin(&describing->replay, snapshot, error)) {
        return false;
    }
    if (describing->options.variables && !snapshot->has_values) {
        notices_add(describing->replay.target.notices,
                    "variables are missing: capture with btsnap --vars");
    }
    replay_describe(&describing->replay, describing->options);
    return true;
}

int main(int argc, char **argv)
{
    struct cli cli = {
        .program = "btruntime", .help = help, .short_options = "o:h", .long_options = long_options};
    struct describing describing = {0};
    struct finder_options files = {0};
    for (int option; (option = cli_next_option(&cli, argc, argv)) != -1;) {
        describing.options.variables |= option == OPTION_VARS;
        describing.options.slots |= option == OPTION_SLOTS;
        if (option == OPTION_DEBUG_DIR) {
            VECTOR_PUSH(&files.debug_directories, optarg);
        } else if (option == OPTION_SYSROOT) {
            files.sysroot = optarg;
        }
    }
    struct filter filter = {
        .stage = STAGE_RUNTIME,
        .parts = STREAM_MEMORY | STREAM_REGISTERS | STREAM_STACKS,
        .next_command = "btsym | btrender",
        .process = describe_snapshot,
        .context = &describing,
    };
    describing.replay.target = (struct target){
        .notices = &filter.notices,
        .finder = finder_new(&files, &filter.notices),
        .open_companion = finder_open_companion,
    };
    int status = filter_run(&filter, &cli);
    replay_deinit(&describing.replay);
    finder_free(describing.replay.target.finder);
    VECTOR_DEINIT(&files.debug_directories);
    return status;
}
