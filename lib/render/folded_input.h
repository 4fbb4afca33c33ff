/* Reads folded stacks, "outer;inner COUNT" on each line, into the tally. */
#pragma once

#include "render/render.h"

bool folded_input_read(struct render *render, struct input *input, struct error *error);
/* The same for text that is already in memory. */
bool folded_input_parse(struct render *render, struct bytes text, struct error *error);
