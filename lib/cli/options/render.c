#include "cli/options/stages.h"

#include <sys/ioctl.h>
#include <unistd.h>

static const struct format *find_format(const char *name, const char *value)
{
    const char *names[] = {
#define ENTRY(format) #format,
#include "formats.inc"
#undef ENTRY
        NULL,
    };
    return render_formats[option_choose(name, value, names)];
}

static void take_format(void *member, const char *name, char *value)
{
    *(const struct format **)member = find_format(name, value);
}

static void take_findings(void *member, const char *name, char *value)
{
    /* In the order of the bits of enum finding. */
    static const char *const findings[] = {"crash", "deadlock", "incomplete", NULL};
    while (value) {
        *(unsigned *)member |= 1U << option_choose(name, strsep(&value, ","), findings);
    }
}

/* A pattern lasts until the program exits. */
static void take_pattern(void *member, const char *name, char *value)
{
    regex_t **pattern = member;
    if (*pattern) {
        cli_usage_error("%s is given twice: join the patterns with '|'", name);
    }
    *pattern = allocate_zeroed(1, sizeof(**pattern));
    int status = regcomp(*pattern, value, REG_EXTENDED);
    if (status != 0) {
        char reason[128];
        regerror(status, *pattern, reason, sizeof(reason));
        cli_usage_error("%s: bad pattern '%s': %s", name, value, reason);
    }
}

static void take_kind(void *member, const char *name, char *value)
{
    static const char *const kinds[] = {"managed", "native", NULL};
    *(enum frame_filter *)member = ONLY_MANAGED + option_choose(name, value, kinds);
}

static void take_color(void *member, const char *name, char *value)
{
    static const char *const choices[] = {"auto", "always", "never", NULL};
    *(enum color_choice *)member = option_choose(name, value, choices);
}

#define FLAG(name, letter, member) OPTION_FLAG(name, letter, struct render_options, member)
#define VALUE(name, letter, take, member)                                                          \
    OPTION_VALUE(name, letter, take, struct render_options, member)

const struct option_entry render_option_table[] = {
    VALUE("format", 'f', take_format, format),
    FLAG("group", 'g', group),
    FLAG("all", 'a', all),
    FLAG("registers", 0, registers),
    FLAG("by-thread", 0, by_thread),
    FLAG("reverse", 0, reverse),
    VALUE("title", 0, option_take_text, title),
    VALUE("diff", 0, option_take_text, baseline),
    VALUE("thread", 0, take_pattern, thread_pattern),
    VALUE("match", 0, take_pattern, frame_pattern),
    VALUE("only", 0, take_kind, only),
    VALUE("fail-on", 0, take_findings, fail_on),
    VALUE("color", 0, take_color, color_choice),
    {0},
};

void render_options_finish(struct render_options *options)
{
    options->format = options->format ? options->format : find_format("--format", "text");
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

static bool wants_color(enum color_choice choice, int descriptor)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    bool is_refused = (no_color && *no_color) || (terminal && strcmp(terminal, "dumb") == 0);
    return choice == COLOR_ALWAYS || (choice == COLOR_AUTO && !is_refused && isatty(descriptor));
}

bool render_open_output(struct render_options *options, const struct cli *cli,
                        struct output *output, struct error *error)
{
    if (!output_open(output, cli->output_path, cli->operands, cli->operand_count, error)) {
        return false;
    }
    options->color = wants_color(options->color_choice, output->descriptor);
    struct winsize terminal;
    bool fits = !options->all && ioctl(output->descriptor, TIOCGWINSZ, &terminal) == 0;
    options->width = fits ? terminal.ws_col : 0;
    return !(options->format->is_binary && isatty(output->descriptor)) ||
           error_set(error, "-f %s is binary, and the output is a terminal: use -o FILE",
                     options->format->name);
}
