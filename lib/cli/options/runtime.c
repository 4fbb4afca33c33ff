#include "cli/options/stages.h"

const struct option_entry runtime_option_table[] = {
    OPTION_FLAG("vars", 0, struct describe_options, variables),
    OPTION_FLAG("slots", 0, struct describe_options, slots),
    {0},
};
