/* btruntime: names managed frames, and finds out what each thread waits for. */
#include "cli/filter.h"
#include "cli/options/stages.h"
#include "runtime/replay.h"

static const char help[] =
    "Usage: btruntime [OPTION]... [FILE]...\n"
    "Add managed frames, thread names and lock owners to the unwound snapshots in\n"
    "the FILEs, or on standard input: Java, JavaScript, .NET, Mono, Perl, PHP,\n"
    "Python and Ruby.\n"
    "\n"
    "  --vars            add arguments and locals (capture with btsnap --vars)\n"
    "  --slots           add the slots of interpreted frames (HotSpot)\n"
    "  --debug-dir DIR   also look for assemblies and their symbol files in DIR\n"
    "  --sysroot DIR     look for the target's files under DIR\n"
    "  -o FILE           write to FILE, not to standard output\n"
    "  --help, --version\n"
    "\n"
    "Example: btsnap -p 42 | btunwind | btruntime | btsym | btrender\n";

int main(int argc, char **argv)
{
    struct cli cli = {.program = "btruntime", .help = help};
    struct replay_stages stages = {0};
    struct finder_options files = {0};
    const struct option_table tables[] = {{runtime_option_table, &stages.describe},
                                          {file_option_table, &files}};
    options_parse(&cli, tables, COUNT_OF(tables), argc, argv);
    struct filter filter = {
        .stage = STAGE_RUNTIME,
        .parts = STREAM_MEMORY | STREAM_REGISTERS | STREAM_STACKS,
        .next_command = "btsym | btrender",
        .process = replay_run_describe,
        .context = &stages,
    };
    stages.replay.target = (struct target){
        .notices = &filter.notices,
        .finder = finder_new(&files, &filter.notices),
        .open_companion = finder_open_companion,
    };
    int status = filter_run(&filter, &cli);
    replay_deinit(&stages.replay);
    finder_free(stages.replay.target.finder);
    VECTOR_DEINIT(&files.debug_directories);
    return status;
}
