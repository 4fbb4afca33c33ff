#include "capture/sources.h"

int snapshot_command(struct run *run)
{
    struct error error;
    error_set(&error, "cannot run %s: watching a command needs Linux", run->options->command[0]);
    cli_finish(output_close(&run->output, false, &error), &error, &run->notices);
    return EXIT_COMMAND_NOT_RUN;
}
