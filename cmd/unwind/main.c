/* btunwind: registers and memory in, physical frames out. */
#include "cli/filter.h"
#include "runtime/replay.h"

static const char help[] =
    "Usage: btunwind [OPTION]... [FILE]...\n"
    "Add each thread's frames to the snapshots in the FILEs, or on standard input.\n"
    "\n"
    "  --method LIST     use only these ways to find a frame's caller:\n"
    "                      runtime       a managed runtime's own metadata\n"
    "                      signal        the kernel's signal frames\n"
    "                      cfi           DWARF call-frame information\n"
    "                      compact       Mach-O compact unwind tables\n"
    "                      instructions  the function's instructions\n"
    "                      fp            the frame-pointer chain\n"
    "                      default       all of the above\n"
    "                      scan          guess from the words on the stack\n"
    "  --max-frames N    stop each stack after N frames\n"
    "  -o FILE           write to FILE, not to standard output\n"
    "  --help, --version\n"
    "\n"
    "Example: btsnap -p 42 | btunwind | btruntime | btsym | btrender\n";

enum { OPTION_METHOD = OPTION_FIRST_FREE, OPTION_MAX_FRAMES };

static const struct option long_options[] = {
    {"method", required_argument, NULL, OPTION_METHOD},
    {"max-frames", required_argument, NULL, OPTION_MAX_FRAMES},
    CLI_COMMON_OPTIONS,
};

struct unwinding {
    struct unwind_options options;
    struct replay replay;
};

static bool unwind_snapshot(void *context, struct snapshot *snapshot, struct error *error)
{
    struct unwinding *unwinding = context;
    if (!replay_begin(&unwinding->replay, snapshot, error)) {
        return false;
    }
    replay_unwind(&unwinding->replay, unwinding->options);
    return true;
}

int main(int argc, char **argv)
{
    struct cli cli = {
        .program = "btunwind", .help = help, .short_options = "o:h", .long_options = long_options};
    struct unwinding unwinding = {.options = UNWIND_DEFAULTS};
    for (int option; (option = cli_next_option(&cli, argc, argv)) != -1;) {
        struct error error;
        if (option == OPTION_MAX_FRAMES) {
            unwinding.options.max_frames =
                cli_parse_integer("--max-frames", optarg, 1, STACK_FRAME_LIMIT);
        } else if (!unwind_parse_methods(optarg, &unwinding.options.methods, &error)) {
            cli_usage_error("%s", error.message);
        }
    }
    struct filter filter = {
        .stage = STAGE_UNWIND,
        .parts = STREAM_MEMORY | STREAM_REGISTERS,
        .next_command = "btruntime | btsym | btrender",
        .process = unwind_snapshot,
        .context = &unwinding,
    };
    unwinding.replay.target.notices = &filter.notices;
    int status = filter_run(&filter, &cli);
    replay_deinit(&unwinding.replay);
    return status;
}
