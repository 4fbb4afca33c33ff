#include "cli/options/stages.h"

static void take_methods(void *member, UNUSED const char *name, char *value)
{
    struct error error;
    cli_require(unwind_parse_methods(value, member, &error), error.message);
}

static void take_max_frames(void *member, const char *name, char *value)
{
    *(size_t *)member = option_parse_integer(name, value, 1, STACK_FRAME_LIMIT);
}

const struct option_entry unwind_option_table[] = {
    OPTION_VALUE("method", 0, take_methods, struct unwind_options, methods),
    OPTION_VALUE("max-frames", 0, take_max_frames, struct unwind_options, max_frames),
    {0},
};
