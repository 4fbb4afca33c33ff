#include "cli/cli.h"

#include "base/file.h"
#include "base/heap.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* The program that is running, for messages. */
static const struct cli *current;

static const char *program_name(void)
{
    return current ? current->program : program_invocation_short_name;
}

static PRINTF_LIKE(1, 0) void print_message(const char *format, va_list arguments,
                                            bool suggest_help)
{
    char text[2 * sizeof(struct error)];
    vsnprintf(text, sizeof(text), format, arguments);
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_printf(&line, "%s: ", program_name());
    text_append_printable(&line, bytes_of_string(text));
    if (suggest_help) {
        buffer_printf(&line, " (see %s --help)", program_name());
    }
    buffer_append_char(&line, '\n');
    /* In one write, so that the messages of a pipeline do not interleave. */
    file_write_all(STDERR_FILENO, line.items, line.count);
}

void cli_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments, false);
    va_end(arguments);
}

void cli_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments, true);
    va_end(arguments);
    _Exit(current && current->usage_status ? current->usage_status : EXIT_USAGE);
}

void cli_report(struct notices *notices)
{
    for (; notices->printed < notices->texts.strings.count; notices->printed++) {
        cli_message("%s", interner_string(&notices->texts, notices->printed));
    }
}

static _Noreturn void reject_option(const struct cli *cli, const char *argument)
{
    for (const struct option *option = cli->long_options; option->name; option++) {
        if (option->val == optopt) {
            cli_usage_error("--%s %s", option->name,
                            option->has_arg == no_argument ? "takes no value" : "needs a value");
        }
    }
    if (optopt == 0) {
        cli_usage_error("unknown option %s", argument);
    }
    cli_usage_error(strchr(cli->short_options, optopt) ? "-%c needs a value" : "unknown option -%c",
                    optopt);
}

static _Noreturn void finish_printing(void)
{
    _Exit(fflush(stdout) == 0 ? EXIT_DONE : EXIT_FAILED);
}

int cli_next_option(struct cli *cli, int argc, char **argv)
{
    if (!current) {
        heap_prefer_huge_pages();
    }
    current = cli;
    opterr = 0;
    for (;;) {
        int option = getopt_long(argc, argv, cli->short_options, cli->long_options, NULL);
        switch (option) {
        case 'o':
            cli->output_path = optarg;
            break;
        case 'h':
            fputs(cli->help, stdout);
            finish_printing();
        case OPTION_VERSION:
            printf("%s (btkit) %s\n", cli->program, BTKIT_VERSION);
            finish_printing();
        case '?':
        case ':':
            reject_option(cli, argv[optind - 1]);
        case -1:
            cli->operands = argv + optind;
            cli->operand_count = (size_t)(argc - optind);
            return option;
        default:
            return option;
        }
    }
}

uint64_t cli_parse_integer(const char *option, const char *text, uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0 || value < least ||
        value > most) {
        cli_usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
                        least, most, text);
    }
    return value;
}

double cli_parse_positive(const char *option, const char *text)
{
    /* So that it can be turned into nanoseconds either way round. */
    const double most = 1e9;
    char *end;
    double value = strtod(text, &end);
    if (*end != '\0' || isnan(value) || value < 1 / most || value > most) {
        cli_usage_error("%s takes a number above zero, not '%s'", option, text);
    }
    return value;
}

bool cli_open_stream_output(const struct cli *cli, struct output *output, const char *next_command,
                            struct error *error)
{
    if (!output_open(output, cli->output_path, cli->operands, cli->operand_count, error)) {
        return false;
    }
    return !isatty(output->descriptor) || error_set(error,
                                                    "will not write a binary stream to a terminal: "
                                                    "pipe it into `%s`, or save it with -o FILE",
                                                    next_command);
}

int cli_finish(bool succeeded, const struct error *error, struct notices *notices)
{
    cli_report(notices);
    bool finding = notices->finding;
    notices_deinit(notices);
    if (!succeeded) {
        cli_message("%s", error->message);
        return EXIT_FAILED;
    }
    return finding ? EXIT_FINDING : EXIT_DONE;
}
