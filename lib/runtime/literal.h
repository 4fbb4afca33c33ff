/* The values of variables, written as Java and C# would write them. */
#pragma once

#include "base/arena.h"

/* UTF-8 text between two `mark`s, escaped so that nothing in it ends it, and "..." if it is cut. */
const char *literal_quote(struct arena *arena, struct bytes text, char mark, bool is_cut);

/* With the fewest digits that read back as the same number. */
const char *literal_float(struct arena *arena, uint32_t bits);
const char *literal_double(struct arena *arena, uint64_t bits);
