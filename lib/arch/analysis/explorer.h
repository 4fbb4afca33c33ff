/*
 * Visits each instruction that control can reach from an address, with the state before it. A call
 * may never return, and then what follows it is some other code: so the paths that cross the fewest
 * calls come first.
 */
#pragma once

#include "arch/analysis/state.h"
#include "base/map.h"

enum { CROSSED_LIMIT = 4 };

/* The calls that a path supposes to have returned. */
struct crossed {
    unsigned count, since_jump;
    uint64_t callees[CROSSED_LIMIT]; /* of the latest, in no order; zero where unknown */
};

struct path {
    uint64_t address;
    struct crossed calls;
    uint64_t highest_call_sp; /* among the calls at which sp was a known number */
    struct state state;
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
    VECTOR(struct path *) branches, after_calls;
    size_t after_calls_done;
    struct map visited; /* address to sp */
    struct arena arena;
};

void explorer_init(struct explorer *explorer, struct code *code, const struct path *start);
void explorer_deinit(struct explorer *explorer);
bool explorer_next(struct explorer *explorer);
/* Adds a path to those that are still to be followed. */
void explorer_add(struct explorer *explorer, const struct path *path);

static inline void explorer_abandon_path(struct explorer *explorer)
{
    explorer->on_path = false;
}

/* Moves a path that has just made a call, to `callee` if that is not zero, past the return. */
void path_return_from(struct path *path, struct code *code, uint64_t callee);
