/*
 * Visits each instruction that control can reach from an address, with the state before it. The
 * paths that cross the fewest calls come first, and the unlikely ones last.
 */
#pragma once

#include "arch/analysis/path.h"
#include "base/map.h"

struct path_queue {
    struct path **items;
    size_t count, capacity, taken;
};

struct explorer {
    struct path path;
    struct instruction instruction; /* at `path.address`, not yet applied */
    bool incomplete;                /* some path led where it could not be followed */

    /* Options. */
    bool follows_tail_calls;
    bool widens; /* an instruction reached with a second sp is visited again, with an unknown one */

    struct code *code;
    unsigned budget;
    bool on_path;
    VECTOR(struct path *) branches;
    struct path_queue after_calls, unlikely;
    struct map visited; /* address to sp */
    struct arena arena;
};

void explorer_init(struct explorer *explorer, struct code *code, struct path start);
void explorer_deinit(struct explorer *explorer);
bool explorer_next(struct explorer *explorer);
/* Adds a path to those that are still to be followed. */
void explorer_add(struct explorer *explorer, const struct path *path);

static inline void explorer_abandon_path(struct explorer *explorer)
{
    explorer->on_path = false;
}
