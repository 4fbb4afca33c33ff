#include "cli/cli.h"

#include "base/file.h"
#include "base/portable.h"
#include "base/text.h"

#include <errno.h>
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

void cli_show_progress(const char *line)
{
    if (isatty(STDERR_FILENO)) {
        fputs("\r\033[K", stderr);
        if (line) {
            fprintf(stderr, "%s: %s\r", program_name(), line);
        }
    }
}

void cli_require(bool condition, const char *message)
{
    if (!condition) {
        cli_usage_error("%s", message);
    }
}

void cli_begin(const struct cli *cli)
{
    current = cli;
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
