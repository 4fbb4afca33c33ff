/* What `btruntime --slots` shows of an interpreted frame. */
#pragma once

#include "runtime/hotspot/frame.h"

/* Sets the values of `described`, allocating in `arena`. */
void hotspot_describe_slots(struct hotspot *vm, const struct java_frame *frame, struct arena *arena,
                            struct managed_frame *described);
