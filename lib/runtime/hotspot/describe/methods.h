/* The managed frames of one frame that has a method: names, lines, monitors and variables. */
#pragma once

#include "runtime/hotspot/describe/values.h"
#include "runtime/hotspot/heap/objects.h"
#include "runtime/runtime.h"

/* For one stack, whose frames are given innermost first. */
struct method_describer {
    struct hotspot *vm;
    struct description *description;
    size_t physical;
    uint64_t awaited; /* an object whose monitor the thread is entering, or has left in wait() */
    bool has_callee;  /* a Java method has come before */
};

/* Both take the frames in turn, so use a describer for only one of them. */
void hotspot_describe_methods(struct method_describer *describer, const struct java_frame *frame);
/*
 * Appends to `key` all that decides what the other would add, variables aside: a u64 for the
 * position, and a `struct java_object` for each monitor that is held.
 */
void hotspot_identify_methods(struct method_describer *describer, const struct java_frame *frame,
                              struct buffer *key);
