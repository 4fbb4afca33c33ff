/*
 * What a call does to its caller's sp where arguments go on the stack, as far as the code around it
 * shows. Each function takes the address that the call returns to.
 */
#pragma once

#include "arch/analysis/state.h"

enum { CALL_ALIGNMENT = 16 }; /* of sp before a call, in every ABI here */

/* False only if sp is known to be misaligned, given that it was aligned on entry. */
bool calls_sp_is_aligned(const struct arch *arch, struct value sp);

/* How many bytes of its arguments the callee removes. `callee` is zero when it is not known. */
unsigned calls_bytes_popped(struct code *code, uint64_t address, uint64_t callee, struct value sp);

/* How far sp has fallen in the basic block that ends with the call. */
int64_t calls_bytes_pushed(struct code *code, uint64_t address);

/* Arguments keep sp aligned. A prologue does not: it starts below a return address. */
static inline bool calls_has_arguments(const struct arch *arch, int64_t pushed)
{
    return arch->link == REGISTER_NONE && pushed > 0 && pushed % CALL_ALIGNMENT == 0;
}

/* Arguments that are never popped suggest that the call does not return. */
bool calls_leave_arguments(struct code *code, uint64_t address);
