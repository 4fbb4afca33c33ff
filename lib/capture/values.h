/*
 * For --vars: keeps the memory that native variables are likely to need. With no DWARF at hand, any
 * word of a register or a stack that points into data is taken for a pointer.
 */
#pragma once

#include "target/target.h"

/* Zero is a valid value. Reset it for each snapshot. */
struct value_keeper {
    struct map modules; /* those whose data has been kept */
    uint64_t data_size;
    struct map seen; /* the rest is working space */
    VECTOR(uint64_t) pointers;
};

/* The thread must be unwound, and still stopped. */
void value_keeper_keep(struct value_keeper *keeper, struct target *target,
                       const struct thread *thread);
void value_keeper_reset(struct value_keeper *keeper);
void value_keeper_deinit(struct value_keeper *keeper);
