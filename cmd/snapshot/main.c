/* btsnap: a live process, a core or a command in, a stream out. */
#include "capture/sources.h"

int main(int argc, char **argv)
{
    CLEANUP(snapshot_options_deinit) struct snapshot_options options;
    snapshot_options_parse(&options, argc, argv);
    struct run run = {.options = &options};
    run.finder = finder_new(&options.files, &run.notices);

    struct error error;
    int status;
    bool ok = cli_open_stream_output(&options.cli, &run.output,
                                     "btunwind | btruntime | btsym | btrender", &error);
    if (ok && options.command) {
        status = snapshot_command(&run);
    } else {
        ok = ok && (options.core_path ? snapshot_core(&run, &error) : snapshot_live(&run, &error));
        status = cli_finish(output_close(&run.output, ok, &error), &error, &run.notices);
        status = options.command ? EXIT_COMMAND_NOT_RUN : status;
    }
    finder_free(run.finder);
    notices_deinit(&run.notices);
    return status;
}
