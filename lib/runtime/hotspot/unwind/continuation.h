/*
 * A virtual thread that parks has its frames copied to the heap, into a chain of chunks that
 * belongs to its continuation. When it runs again it gets them back a few at a time.
 */
#pragma once

#include "runtime/hotspot/heap/objects.h"
#include "runtime/hotspot/unwind/frame.h"

typedef void java_frame_visitor(void *context, const struct java_frame *frame);

struct java_chunk {
    struct java_stack stack;
    uint64_t sp, bottom; /* its frames lie between these */
    bool compressed;
};

/* The innermost continuation that the JavaThread runs, or null. */
struct java_object hotspot_continuation_of(struct hotspot *vm, uint64_t thread);

bool hotspot_chunk_read(struct hotspot *vm, struct java_object object, struct java_chunk *chunk);
/* These visit the frames that have a method, innermost first. False if some cannot be read. */
bool hotspot_chunk_walk(const struct java_chunk *chunk, java_frame_visitor *visit, void *context);
bool hotspot_continuation_walk(struct hotspot *vm, struct java_object continuation,
                               java_frame_visitor *visit, void *context);
/* False while the VM is adding frames, if it has moved the top of the chunk but not yet filled it.
 */
bool hotspot_continuation_has_top(struct hotspot *vm, struct java_object continuation);
