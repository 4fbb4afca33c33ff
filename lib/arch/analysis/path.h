/*
 * One way through a function. A call may never return, and then what follows it is some other code:
 * so a path records the calls that it has passed, and any sign that one does not return.
 */
#pragma once

#include "arch/analysis/state.h"

enum { CROSSED_LIMIT = 4 };

/* The calls that a path assumes to have returned. */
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

/* Starts with every register standing for its value on entry. */
struct path path_from_entry(uint64_t address);
/* Starts with the step's registers, once any call that the frame is making has returned. */
struct path path_from_pc(struct code *code);

/* Moves the path to the end of the instruction. */
void path_apply(struct path *path, const struct instruction *instruction, const struct code *code,
                struct arena *arena);
/* Assumes that the call just applied has returned. `callee` is zero when unknown. */
void path_return_from(struct path *path, struct code *code, uint64_t callee);

/*
 * The cold parts of functions lie end to end, ahead of all other code, and most end in a call that
 * never returns. So a far jump forward after a call, with the frame still up, may be another
 * function's way back.
 */
bool path_may_stray(const struct path *path, const struct step *step, uint64_t target);
