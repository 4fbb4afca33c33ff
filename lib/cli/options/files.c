#include "cli/options/stages.h"

const struct option_entry file_option_table[] = {
    OPTION_VALUE("sysroot", 0, option_take_text, struct finder_options, sysroot),
    OPTION_VALUE("debug-dir", 0, option_take_list, struct finder_options, debug_directories),
    {0},
};
