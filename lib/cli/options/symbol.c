#include "cli/options/stages.h"

const struct option_entry symbol_option_table[] = {
    OPTION_VALUE("export", 0, option_take_text, struct symbol_options, export_directory),
    OPTION_FLAG("drop-memory", 0, struct symbol_options, drop_memory),
    OPTION_FLAG("vars", 0, struct symbol_options, variables),
    OPTION_FLAG("no-cache", 0, struct symbol_options, session.no_cache),
    OPTION_FLAG("verbose", 0, struct symbol_options, session.files.verbose),
    {0},
};

void symbol_options_finish(const struct symbol_options *options)
{
    cli_require(!options->export_directory || options->export_directory[0],
                "--export needs a directory");
}
