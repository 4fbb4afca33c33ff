/*
 * Frames that the VM itself could not walk: one that was interrupted at any instruction, or that
 * made a leaf call. It may be half built or half removed, so its caller is looked for in the few
 * places where it can be, the likeliest first, and taken only if the frames beyond it are valid.
 */
#pragma once

#include "runtime/hotspot/unwind/search.h"

/*
 * Identifies the frame from its pc, sp and fp, and finds its caller. Sets the frame's `type` even
 * if it fails. A caller with no `type` is native code, which is looked for only if `from_native`.
 */
bool hotspot_step_partial(const struct caller_search *search, bool from_native);

/* The same for the stubs that copy a virtual thread's frames from the heap. */
bool hotspot_step_thaw(const struct caller_search *search);

/* The same for a frame that is known to be a stub's. */
bool hotspot_step_stub(const struct caller_search *search, bool from_native);
