/*
 * Visits each instruction that control can reach from an address, with the state before it. A call
 * may never return, and then what follows it is some other code: so the paths that cross the fewest
 * calls come first, and the unlikely ones last.
 */
#pragma once

#include "arch/analysis/calls.h"
#include "base/map.h"

enum { CROSSED_LIMIT = 4 };

/* The calls that a path supposes to have returned. */
struct crossed {
    unsigned count, since_jump;
    uint64_t callees[CROSSED_LIMIT]; /* of the latest, in no order; zero where unknown */
    bool unlikely;                   /* there are signs that one of them never does */
};

struct path {
    uint64_t address;
    struct crossed calls;
    uint64_t highest_call_sp; /* among the calls at which sp was a known number */
    uint64_t in_use;          /* callee-saved slots that it has computed with, and not set since */
    uint64_t returned_to;     /* from the latest call */
    struct value body_sp;     /* with no arguments pushed, as at the latest conditional jump */
    struct state state;
};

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

/* Starts with every register standing for its value on entry. */
struct path path_from_entry(uint64_t address);
/* Starts with the step's registers, once any call that the frame is making has returned. */
struct path path_from_pc(struct code *code);

void explorer_init(struct explorer *explorer, struct code *code, struct path start);
void explorer_deinit(struct explorer *explorer);
bool explorer_next(struct explorer *explorer);
/* Adds a path to those that are still to be followed. */
void explorer_add(struct explorer *explorer, const struct path *path);

static inline void explorer_abandon_path(struct explorer *explorer)
{
    explorer->on_path = false;
}
