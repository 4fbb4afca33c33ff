#include "capture/sources.h"

struct command_outcome snapshot_command(struct run *run)
{
    struct error ignored;
    output_close(&run->output, false, &ignored);
    notices_add(&run->notices, "cannot run %s: watching a command needs Linux",
                run->options->command[0]);
    run_report(run, &run->notices);
    return (struct command_outcome){.status = EXIT_COMMAND_NOT_RUN};
}
