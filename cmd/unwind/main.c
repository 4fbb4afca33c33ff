/* btunwind: registers and memory in, physical frames out. */
#include "cli/filter.h"
#include "cli/options/stages.h"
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

int main(int argc, char **argv)
{
    struct cli cli = {.program = "btunwind", .help = help};
    struct replay_stages stages = {.unwind = UNWIND_DEFAULTS};
    options_parse(&cli, &(struct option_table){unwind_option_table, &stages.unwind}, 1, argc, argv);
    struct filter filter = {
        .stage = STAGE_UNWIND,
        .parts = STREAM_MEMORY | STREAM_REGISTERS,
        .next_command = "btruntime | btsym | btrender",
        .process = replay_run_unwind,
        .context = &stages,
    };
    stages.replay.target.notices = &filter.notices;
    int status = filter_run(&filter, &cli);
    replay_deinit(&stages.replay);
    return status;
}
