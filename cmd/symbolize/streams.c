/* btsym as a filter. */
#include "modes.h"

#include "cli/filter.h"

#include <unistd.h>

int symbolize_streams(const struct options *options)
{
    struct symbol_stage stage;
    struct filter filter = {
        .stage = STAGE_SYMBOLS,
        .parts = STREAM_MEMORY | STREAM_STACKS | STREAM_SYMBOLS |
                 (options->symbols.variables ? STREAM_REGISTERS : 0U),
        .drop_memory = options->symbols.drop_memory,
        .next_command = "btrender",
        .process = symbol_stage_run,
        .context = &stage,
    };
    struct cli cli = options->cli;
    if (options->symbols.export_directory && !cli.output_path && isatty(STDOUT_FILENO)) {
        cli.output_path = "/dev/null";
    }
    symbol_stage_init(&stage, &options->symbols, &filter.notices);
    int status = filter_run(&filter, &cli);
    symbol_stage_deinit(&stage);
    cli_report(&filter.notices);
    notices_deinit(&filter.notices);
    return status;
}
