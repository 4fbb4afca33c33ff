#include "cli/options/stages.h"

#include "base/file.h"

#include <limits.h>

/* Off the round number, so that samples do not fall in step with the target's timers. */
enum { DEFAULT_RATE = 99 };

void option_take_ids(void *member, const char *name, char *value)
{
    static const char separators[] = ", \t\r\n";
    CLEANUP(arena_deinit) struct arena words = {0};
    value += strspn(value, separators);
    do {
        size_t length = strcspn(value, separators);
        const char *word = arena_text(&words, value, length);
        pid_list_add_once(member, (pid_t)option_parse_integer(name, word, 1, INT_MAX));
        value += length + strspn(value + length, separators);
    } while (*value);
}

static void take_count(void *member, const char *name, char *value)
{
    *(uint64_t *)member = option_parse_integer(name, value, 1, UINT32_MAX);
}

#define FLAG(name, member) OPTION_FLAG(name, 0, struct snapshot_options, member)
#define VALUE(name, letter, take, member)                                                          \
    OPTION_VALUE(name, letter, take, struct snapshot_options, member)

const struct option_entry capture_option_table[] = {
    VALUE(NULL, 'p', option_take_ids, pids),
    VALUE("name", 0, option_take_list, names),
    VALUE(NULL, 't', option_take_ids, tids),
    FLAG("children", children),
    FLAG("rolling", rolling),
    VALUE(NULL, 'n', take_count, count),
    VALUE(NULL, 'd', option_take_positive, duration),
    VALUE(NULL, 'r', option_take_positive, rate),
    FLAG("running", running_only),
    VALUE(NULL, 'c', option_take_list, dumps),
    VALUE(NULL, 'e', option_take_text, files.executable),
    VALUE("event", 0, option_take_text, event),
    FLAG("on-crash", on_crash),
    VALUE("timeout", 0, option_take_positive, timeout),
    FLAG("vars", variables),
    FLAG("args", arguments),
    FLAG("full", full),
    FLAG("kernel", kernel),
    FLAG("tasks", tasks),
    FLAG("no-tasks", no_tasks),
    {0},
};

int capture_usage_status(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            return EXIT_COMMAND_NOT_RUN;
        }
    }
    return EXIT_USAGE;
}

static void check_combination(const struct snapshot_options *options)
{
    bool live = snapshot_options_are_live(options);
    bool command = options->command != NULL;
    cli_require(command || !(options->on_crash || options->timeout > 0),
                "--on-crash and --timeout need a command");
    cli_require(
        live || command ||
            !(options->sampling || options->children || options->rolling || options->running_only),
        "-n, -d, -r, --running, --children and --rolling need a live process");
    cli_require(!options->on_crash || !options->sampling,
                "--on-crash does not go with sampling: a thread can have only one tracer");
    cli_require(options->dumps.count > 0 || !options->files.executable, "-e needs -c");
    cli_require(options->dumps.count > 0 || !options->event, "--event needs a perf recording");
    cli_require(!command || options->tids.count == 0, "-t does not go with a command");
    cli_require(!options->sampling || !options->full, "--full does not go with sampling");
    cli_require(!options->tasks || !options->no_tasks, "give only one of --tasks and --no-tasks");
}

static bool is_input(const struct snapshot_options *options, const char *path)
{
    bool found = file_paths_are_same(path, options->files.executable);
    for (size_t i = 0; i < options->dumps.count; i++) {
        found |= file_paths_are_same(path, options->dumps.items[i]);
    }
    return found;
}

void capture_options_protect_inputs(const struct snapshot_options *options, const char *name,
                                    const char *path)
{
    if (is_input(options, path)) {
        cli_usage_error("%s names an input, which would be lost", name);
    }
}

void capture_options_finish(struct snapshot_options *options)
{
    options->sampling = options->count > 0 || options->duration > 0 || options->rate > 0;
    options->rate = options->rate > 0 ? options->rate : DEFAULT_RATE;
    check_combination(options);
    /* A download must never hold up a live target. */
    options->files.offline = snapshot_options_are_live(options) || options->command;
    options->on_crash |= options->command && options->timeout <= 0 && !options->sampling;
}
