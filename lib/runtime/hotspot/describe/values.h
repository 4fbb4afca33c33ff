/* Where a frame keeps its locals and its monitors, whether it is interpreted or compiled. */
#pragma once

#include "runtime/hotspot/unwind/frame.h"

enum java_value_kind {
    JAVA_VALUE_UNKNOWN, /* it cannot be read */
    JAVA_VALUE_GONE,    /* the compiler did not keep it */
    JAVA_VALUE_BITS,
    JAVA_VALUE_REFERENCE, /* at full width */
};

struct java_value {
    enum java_value_kind kind;
    uint64_t bits;
};

/* In these, `scope` is one of a compiled frame's, or holds an interpreted frame's method. */

/* The local in `slot`, whose type's descriptor starts with `type`. */
struct java_value hotspot_local(struct hotspot *vm, const struct java_frame *frame,
                                const struct java_scope *scope, uint32_t slot, char type);

enum { FRAME_MONITOR_LIMIT = 64 };

/* References to the objects that it has locked or is locking, oldest first. Returns how many. */
size_t hotspot_monitors(struct hotspot *vm, const struct java_frame *frame,
                        const struct java_scope *scope, uint64_t references[FRAME_MONITOR_LIMIT]);
