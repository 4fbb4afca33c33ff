/* A Java thread's name and state, and the lock that it waits for. */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* `thread` is the address of the JavaThread. Strings are allocated in `arena`. */
void hotspot_describe_status(struct hotspot *vm, uint64_t thread, struct arena *arena,
                             struct managed_thread *status);
