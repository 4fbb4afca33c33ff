/* A possible caller, found by running from pc to a return, or from the function's entry to pc. */
#pragma once

#include "arch/analysis/explorer.h"

struct candidate {
    struct registers caller;
    struct value sources[REGISTER_LIMIT]; /* where each of those but sp came from */
    struct crossed calls;                 /* on the path that gave it */
    bool from_live_link;                  /* the return address is still in the link register */
};

/* The step's frame at a return or a tail call, which `path` has reached from pc. */
bool candidate_at_exit(struct code *code, const struct path *path, struct candidate *candidate);

enum reach {
    REACH_FOUND,
    REACH_NEVER,   /* every path from the entry was followed, and none leads to pc */
    REACH_UNKNOWN, /* or it does, but the frame's size is not known */
};

struct entry {
    uint64_t address;
    bool guessed; /* neither a symbol nor a call names it */
};

/* The step's frame, assuming that the function starts at `entry`. */
enum reach candidate_from_entry(struct code *code, struct entry entry, struct candidate *candidate);
