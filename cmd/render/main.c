/* btrender: a stream or folded stacks in; text, JSON or a profile out. */
#include "cli/inputs.h"
#include "cli/options/stages.h"

static const char help[] =
    "Usage: btrender [OPTION...] [FILE...]\n"
    "Shows the stacks in a stream: btsnap -p PID | btunwind | btruntime | btsym | btrender\n"
    "\n"
    "  -f, --format FORMAT   text (the default), json or records; or a profile: folded, flame,\n"
    "                        pprof or speedscope. Profiles are also made from folded text\n"
    "  -g, --group           merge equal stacks and crashes, largest group first (text, json)\n"
    "      --registers       add registers, and each frame's pc, sp, fp and CFA (text, json)\n"
    "  -a, --all             fold and shorten nothing (text, records)\n"
    "      --color WHEN      auto (a terminal, unless NO_COLOR is set), always or never\n"
    "\n"
    "      --thread REGEX    keep the threads whose name or whole id matches\n"
    "      --match REGEX     keep the stacks with a function that matches\n"
    "      --only KIND       keep the managed or the native frames\n"
    "      --fail-on LIST    exit 3 on any of: crash, deadlock, incomplete\n"
    "\n"
    "      --by-thread       root each stack at its thread (folded, flame)\n"
    "      --reverse         merge stacks from the innermost frame (folded, flame)\n"
    "      --title TEXT      name the profile (flame, pprof, speedscope)\n"
    "      --diff BASELINE   colour by the change since another profile (flame)\n"
    "\n"
    "  -o, --output FILE     write to FILE\n"
    "  -h, --help            show this help\n"
    "      --version         show the version\n";

int main(int argc, char **argv)
{
    struct cli cli = {.program = "btrender", .help = help};
    struct render_options options = {0};
    options_parse(&cli, &(struct option_table){render_option_table, &options}, 1, argc, argv);
    render_options_finish(&options);

    struct error error;
    struct output output;
    /* Static, so that nobody waits at exit for its tables to be freed. */
    static struct render render;
    bool ok = render_open_output(&options, &cli, &output, &error);
    render_init(&render, options, &output);
    ok = ok && (!options.baseline || render_baseline(&render, render_input, &render, &error)) &&
         inputs_visit_operands(&cli, render_input, &render, &error);
    return cli_finish(render_close(&render, ok, &error), &error, &render.notices);
}
