/*
 * A virtual thread that has parked gets its frames back a few at a time. The rest stay on the heap,
 * in a chain of chunks that belongs to its continuation.
 */
#pragma once

#include "runtime/hotspot/unwind/frame.h"

typedef void java_frame_visitor(void *context, const struct java_frame *frame);

/* The innermost continuation that the JavaThread runs, or zero. */
uint64_t hotspot_continuation_of(struct hotspot *vm, uint64_t thread);

/* Visits the frames on the heap, innermost first. False if some cannot be read. */
bool hotspot_continuation_walk(struct hotspot *vm, uint64_t continuation, java_frame_visitor *visit,
                               void *context);
