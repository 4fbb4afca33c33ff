/* What the five programs do alike: messages, exit statuses, and the options they share. */
#pragma once

#include "base/output.h"

#include <getopt.h>

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_FINDING = 3 };

/* Values for long options with no letter. A program numbers its own from OPTION_FIRST_FREE. */
enum { OPTION_VERSION = 256, OPTION_FIRST_FREE };

/* Put these last in a program's table. */
#define CLI_COMMON_OPTIONS                                                                         \
    {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'},                    \
        {"version", no_argument, NULL, OPTION_VERSION},                                            \
    {                                                                                              \
        0                                                                                          \
    }

struct cli {
    const char *program;
    const char *help;
    const char *short_options; /* for getopt, with "o:h" in it */
    const struct option *long_options;
    int usage_status; /* EXIT_USAGE if zero */

    const char *output_path;
    char **operands; /* set once the options have run out */
    size_t operand_count;
};

/* The next option of the program's own, or -1. Deals with -o, --help, --version and mistakes. */
int cli_next_option(struct cli *cli, int argc, char **argv);

/* Prints "program: message" to stderr, with anything that a terminal would act on escaped. */
void cli_message(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints the notices that have not been printed yet. */
void cli_report(struct notices *notices);
_Noreturn void cli_usage_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* These exit with a usage error that names `option`. */
uint64_t cli_parse_integer(const char *option, const char *text, uint64_t least, uint64_t most);
double cli_parse_positive(const char *option, const char *text);

/* For a binary stream. A terminal is refused, with advice to pipe into `next_command`. */
bool cli_open_stream_output(const struct cli *cli, struct output *output, const char *next_command,
                            struct error *error);

/* Prints the notices and any error, and returns the status to exit with. */
int cli_finish(bool succeeded, const struct error *error, struct notices *notices);
