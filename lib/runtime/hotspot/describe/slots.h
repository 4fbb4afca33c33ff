/* What `btruntime --slots` shows of an interpreted frame. */
#pragma once

#include "runtime/hotspot/unwind/frame.h"

/* Finding them takes long, so a capture asks after the pause, if `vm->has_interpreted`. */
struct bytes hotspot_opcode_names(struct hotspot *vm);

/* Adds to the values of `described`, allocating in `arena`. */
void hotspot_describe_slots(struct hotspot *vm, const struct java_frame *frame, struct arena *arena,
                            struct managed_frame *described);
