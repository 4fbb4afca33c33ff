/* btrender: a stream or folded stacks in; text, JSON or a profile out. */
#include "cli/filter.h"
#include "render/render.h"

#include <stdio.h>
#include <unistd.h>

enum {
    OPTION_REGISTERS = OPTION_FIRST_FREE,
    OPTION_BY_THREAD,
    OPTION_REVERSE,
    OPTION_TITLE,
    OPTION_DIFF,
    OPTION_THREAD,
    OPTION_MATCH,
    OPTION_ONLY,
    OPTION_FAIL_ON,
    OPTION_COLOR,
};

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

static const struct option long_options[] = {
    {"format", required_argument, NULL, 'f'},
    {"group", no_argument, NULL, 'g'},
    {"all", no_argument, NULL, 'a'},
    {"registers", no_argument, NULL, OPTION_REGISTERS},
    {"by-thread", no_argument, NULL, OPTION_BY_THREAD},
    {"reverse", no_argument, NULL, OPTION_REVERSE},
    {"title", required_argument, NULL, OPTION_TITLE},
    {"diff", required_argument, NULL, OPTION_DIFF},
    {"thread", required_argument, NULL, OPTION_THREAD},
    {"match", required_argument, NULL, OPTION_MATCH},
    {"only", required_argument, NULL, OPTION_ONLY},
    {"fail-on", required_argument, NULL, OPTION_FAIL_ON},
    {"color", required_argument, NULL, OPTION_COLOR},
    CLI_COMMON_OPTIONS,
};

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct arguments {
    struct render_options options;
    enum color_choice color;
    regex_t thread_pattern, frame_pattern;
};

/* The index of a word among `choices`, which end with NULL. */
static unsigned choose(const char *option, const char *word, const char *const *choices)
{
    char list[256] = "";
    for (unsigned index = 0; choices[index]; index++) {
        if (strcmp(word, choices[index]) == 0) {
            return index;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "", choices[index]);
    }
    cli_usage_error("%s: '%s' is not one of: %s", option, word, list);
}

static const struct format *parse_format(const char *name)
{
    const char *names[] = {
#define ENTRY(name) #name,
#include "formats.inc"
#undef ENTRY
        NULL,
    };
    return render_formats[choose("--format", name, names)];
}

static unsigned parse_findings(char *list)
{
    /* In the order of the bits of enum finding. */
    static const char *const names[] = {"crash", "deadlock", "incomplete", NULL};
    unsigned findings = 0;
    while (list) {
        findings |= 1U << choose("--fail-on", strsep(&list, ","), names);
    }
    return findings;
}

static void parse_pattern(const char *option, regex_t *storage, regex_t **pattern)
{
    if (*pattern) {
        cli_usage_error("%s is given twice: join the patterns with '|'", option);
    }
    int status = regcomp(storage, optarg, REG_EXTENDED);
    if (status != 0) {
        char reason[128];
        regerror(status, storage, reason, sizeof(reason));
        cli_usage_error("%s: bad pattern '%s': %s", option, optarg, reason);
    }
    *pattern = storage;
}

static void parse_option(struct arguments *arguments, int option)
{
    static const char *const kinds[] = {"managed", "native", NULL};
    static const char *const colors[] = {"auto", "always", "never", NULL};
    struct render_options *options = &arguments->options;
    options->group |= option == 'g';
    options->all |= option == 'a';
    options->registers |= option == OPTION_REGISTERS;
    options->by_thread |= option == OPTION_BY_THREAD;
    options->reverse |= option == OPTION_REVERSE;
    switch (option) {
    case 'f':
        options->format = parse_format(optarg);
        break;
    case OPTION_TITLE:
        options->title = optarg;
        break;
    case OPTION_DIFF:
        options->baseline = optarg;
        break;
    case OPTION_THREAD:
        parse_pattern("--thread", &arguments->thread_pattern, &options->thread_pattern);
        break;
    case OPTION_MATCH:
        parse_pattern("--match", &arguments->frame_pattern, &options->frame_pattern);
        break;
    case OPTION_ONLY:
        options->only = ONLY_MANAGED + choose("--only", optarg, kinds);
        break;
    case OPTION_FAIL_ON:
        options->fail_on |= parse_findings(optarg);
        break;
    case OPTION_COLOR:
        arguments->color = choose("--color", optarg, colors);
        break;
    default:
        break;
    }
}

static void check_options(const struct render_options *options)
{
    const struct {
        const char *name;
        enum format_option option;
        bool given;
    } uses[] = {
        {"--group", TAKES_GROUP, options->group},
        {"--registers", TAKES_REGISTERS, options->registers},
        {"--all", TAKES_ALL, options->all},
        {"--by-thread", TAKES_BY_THREAD, options->by_thread},
        {"--reverse", TAKES_REVERSE, options->reverse},
        {"--title", TAKES_TITLE, options->title != NULL},
        {"--diff", TAKES_DIFF, options->baseline != NULL},
        {"--thread", TAKES_SELECTION, options->thread_pattern != NULL},
        {"--match", TAKES_SELECTION, options->frame_pattern != NULL},
        {"--only", TAKES_SELECTION, options->only != ONLY_ANY},
        {"--fail-on", TAKES_SELECTION, options->fail_on != 0},
    };
    for (size_t index = 0; index < COUNT_OF(uses); index++) {
        if (uses[index].given && !(options->format->options & uses[index].option)) {
            cli_usage_error("%s does not apply to -f %s", uses[index].name, options->format->name);
        }
    }
    if (options->group && options->registers) {
        cli_usage_error("--registers does not go with --group: each thread has its own");
    }
}

static bool read_baseline(struct render *render, struct error *error)
{
    struct input input;
    if (!input_open(&input, render->options.baseline, error)) {
        return false;
    }
    render->reading_baseline = true;
    bool succeeded = render_input(render, &input, error);
    render->reading_baseline = false;
    input_close(&input);
    return succeeded;
}

static bool render_all(struct render *render, const struct cli *cli, struct error *error)
{
    if (render->options.baseline && !read_baseline(render, error)) {
        return false;
    }
    if (filter_each_input(cli, render_input, render, error)) {
        return render_finish(render, error);
    }
    /* The whole snapshots before the damage still come out. */
    struct error later_error;
    if (render->tally.snapshot_count > 0) {
        render_finish(render, &later_error);
    }
    return false;
}

static bool wants_color(enum color_choice choice, int descriptor)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    bool is_refused = (no_color && *no_color) || (terminal && strcmp(terminal, "dumb") == 0);
    return choice == COLOR_ALWAYS || (choice == COLOR_AUTO && !is_refused && isatty(descriptor));
}

int main(int argc, char **argv)
{
    struct cli cli = {.program = "btrender",
                      .help = help,
                      .short_options = "f:gao:h",
                      .long_options = long_options};
    static struct arguments arguments;
    struct render_options *options = &arguments.options;
    options->format = parse_format("text");
    for (int option = 0; (option = cli_next_option(&cli, argc, argv)) != -1;) {
        parse_option(&arguments, option);
    }
    check_options(options);
    options->names_inputs = cli.operand_count > 1;

    struct error error;
    struct output output;
    /* Static, so that nobody waits at exit for its tables to be freed. */
    static struct render render;
    if (!output_open(&output, cli.output_path, cli.operands, cli.operand_count, &error)) {
        return cli_finish(false, &error, &render.notices);
    }
    options->color = wants_color(arguments.color, output.descriptor);
    render_init(&render, *options, &output);
    bool succeeded =
        options->format->is_binary && isatty(output.descriptor)
            ? error_set(&error, "-f %s is binary, and the output is a terminal: use -o FILE",
                        options->format->name)
            : render_all(&render, &cli, &error);
    struct error close_error;
    if (!output_close(&output, succeeded, &close_error) && succeeded) {
        error = close_error;
        succeeded = false;
    }
    return cli_finish(succeeded, &error, &render.notices);
}
