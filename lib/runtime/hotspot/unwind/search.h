/*
 * The search for the caller of a frame that may be half built. Each `try` function proposes callers
 * from one kind of place, and sets `*caller` to the first that is valid.
 */
#pragma once

#include "runtime/hotspot/unwind/frame.h"

struct caller_search {
    const struct java_stack *stack;
    const struct step *step; /* the frame's registers */
    struct java_frame *frame, *caller;
    enum java_call call;
    enum verdict least; /* how sure it must be that the caller's call leads to this frame */
};

/* Whether the frame is in a call to a Java method, and not to a stub or the VM. */
bool hotspot_is_calling_java(struct hotspot *vm, const struct java_frame *frame);
/* Whether no other frame can lie between an interpreted frame's sp and its own call. */
bool hotspot_is_nearest_interpreted(struct hotspot *vm, const struct java_frame *frame);

/* The caller, unchecked, if the frame has that shape. */
struct java_frame hotspot_caller_of_shape(const struct caller_search *search,
                                          enum frame_shape shape);

bool hotspot_try_caller(const struct caller_search *search, struct java_frame caller);
bool hotspot_try_shape(const struct caller_search *search, enum frame_shape shape);
bool hotspot_try_frame_pointer(const struct caller_search *search);
/* Follows the code's instructions, as for a native function that has no tables. Slow. */
bool hotspot_try_instructions(const struct caller_search *search);
/* For code that has pushed an unknown number of words: the lowest return address above `sp`. */
bool hotspot_try_upwards(const struct caller_search *search, uint64_t sp);
bool hotspot_try_exception_pc(const struct caller_search *search);
/* Between frames, the return address is near the top of the stack or in a register. */
bool hotspot_try_frameless(const struct caller_search *search);
