/* The text of a frame's line, when its file is here and not known to differ from what was built. */
#pragma once

#include "symbol/variables/functions.h"

/* With no indentation, and cut if it is long. NULL if there is none to show. */
const char *source_line_of(struct variable_reader *reader, const struct dwarf_function *function,
                           const struct source_frame *place);
