/*
 * Perl. An interpreter has a list of stacks, each with an array of contexts: one for every call,
 * eval, loop and block that is under way. A context has the statement that entered it, and the
 * interpreter has the current one. A call from C has no op to return to, and so is the first of one
 * call of Perl_runops_standard.
 */
#pragma once

#include "runtime/interpreter_runs.h"
#include "runtime/peek.h"
#include "runtime/perl/layout.h"

#define KIND_PERL "perl"

/* The functions that catch exceptions and also start a run: perl_run, call_sv and eval_sv. */
enum { STARTER_RUN, STARTER_CALL, STARTER_EVAL, STARTER_COUNT };

struct perl {
    struct target *target;
    const struct module *module;
    struct perl_layout layout;
    /* Without threads, the interpreter counts as being at zero, and its offsets are addresses. */
    bool has_threads;
    uint64_t first_interpreter; /* the address of PL_curinterp */
    struct interpreter_loop loop;
    struct interpreter_loop starters[STARTER_COUNT];
};

/* frames.c. `runs` has at least one host. False if frames are missing. */
bool perl_frames_describe(const struct perl *perl, uint64_t interpreter, struct runs *runs);

/* names.c. "Package::name", or NULL for anything but a sub or a format. */
const char *perl_sub_name(const struct perl *perl, uint64_t sub, struct arena *arena);
const char *perl_file_name(const struct perl *perl, uint64_t statement, struct arena *arena);

/* lines.c. A place within a statement: at `op`, or at the call that returns to it. */
struct perl_position {
    uint64_t statement, op;
    bool is_return;
};

uint32_t perl_line_at(const struct perl *perl, struct perl_position position);
/* Whether the statement is known to lie outside the sub. */
bool perl_is_outside(const struct perl *perl, uint64_t statement, uint64_t sub);
