/*
 * Frames that the VM itself could not walk: one that was interrupted at any instruction, or that
 * made a leaf call. It may be half built or half removed, so its caller is looked for in the few
 * places where it can be, the likeliest first, and taken only if the frames beyond it are sound.
 */
#pragma once

#include "frame.h"

struct unsettled {
    const struct java_stack *stack;
    const struct registers *registers;
    bool interrupted;
    bool native_caller; /* the VM's own code may have called it */
};

/* Identifies `frame` from its pc, sp and fp, and finds its caller. Sets `type` even if it fails. */
bool hotspot_step_unsettled(const struct unsettled *from, struct java_frame *frame,
                            struct java_frame *caller);

/* Finds the carrier's frame that entered the continuation above a return barrier. */
bool hotspot_step_barrier(const struct java_stack *stack, const struct java_frame *frame,
                          struct java_frame *caller);
