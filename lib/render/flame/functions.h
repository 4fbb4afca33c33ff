/* Each function's samples in a whole profile, wherever it was called and however narrow there. */
#pragma once

#include "render/flame/tree.h"

struct flame_function {
    uint64_t lightness; /* orders them, heaviest first */
    uint32_t label;
    double total, self;
};

struct flame_functions {
    struct flame_function *items; /* only those that have samples */
    size_t count, capacity;
};

void flame_functions_init(struct flame_functions *functions, const struct flame_tree *tree,
                          const struct tally *tally);
