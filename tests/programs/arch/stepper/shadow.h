/* The true call stack, kept by watching what each instruction does to pc, sp and the link. */
#pragma once

#include "debuggee.h"

#include <stdio.h>

enum { SHADOW_DEPTH = 256 };

struct shadow {
    struct debuggee *debuggee;
    struct registers now;
    struct shadow_frame {
        uint64_t address, sp; /* where the caller goes on, and with at least what sp */
    } frames[SHADOW_DEPTH];
    size_t depth;
    size_t signal_depth; /* that of the interrupted frame, or zero outside a handler */
    struct registers interrupted;
};

/* The debuggee is at the first instruction of a function. */
void shadow_start(struct shadow *shadow, struct debuggee *debuggee);
/* It has run an instruction, or has entered a signal handler. */
void shadow_follow(struct shadow *shadow, bool signalled);
/* One line: the addresses, innermost first. */
void shadow_print(const struct shadow *shadow, FILE *file);
