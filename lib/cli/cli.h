/* What the programs do alike: messages and exit statuses. */
#pragma once

#include "base/output.h"

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_FINDING = 3 };

struct cli {
    const char *program;
    const char *help;
    int usage_status;        /* EXIT_USAGE if zero */
    bool options_come_first; /* the first operand ends them, as it starts a command */

    const char *output_path;
    char **operands;
    size_t operand_count;
};

/* Names the program in later messages. */
void cli_begin(const struct cli *cli);

/* Prints "program: message" to stderr, with anything that a terminal would act on escaped. */
void cli_message(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints the notices that have not been printed yet. */
void cli_report(struct notices *notices);
/* On a terminal, writes a line that the next one replaces. NULL erases it. */
void cli_show_progress(const char *line);
_Noreturn void cli_usage_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* Exits with a usage error unless `condition` holds. */
void cli_require(bool condition, const char *message);

/* For a binary stream. A terminal is refused, with advice to pipe into `next_command`. */
bool cli_open_stream_output(const struct cli *cli, struct output *output, const char *next_command,
                            struct error *error);

/* Prints the notices and any error, and returns the status to exit with. */
int cli_finish(bool succeeded, const struct error *error, struct notices *notices);
