/* What the instruction at a bytecode index says about the frame that is there. */
#pragma once

#include "runtime/hotspot/vm/code.h"

/* False only if the instruction is known to call no method of that name and those types. */
bool hotspot_may_call(struct hotspot *vm, const struct java_scope *caller,
                      const struct java_method *callee);

/*
 * Whether an innermost frame may be entering or leaving the newest of its `count` monitors. It
 * lists a monitor a little longer than it holds it.
 */
bool hotspot_may_be_locking(struct hotspot *vm, const struct java_scope *scope, size_t count);
