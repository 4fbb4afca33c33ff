/* Names the frames that the walk marked as HotSpot's, and the thread. */
#pragma once

#include "runtime/hotspot/vm/vm.h"
#include "runtime/runtime.h"

void hotspot_describe(struct hotspot *vm, const struct thread *thread,
                      struct description *description);
