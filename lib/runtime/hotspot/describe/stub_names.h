/* Routines such as arraycopy share a few large blobs, whose names say little. */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* The routine that the call before `return_address` enters, if the VM lists it; or NULL. */
const char *hotspot_routine_called(struct hotspot *vm, struct arena *arena,
                                   uint64_t return_address);
