/* What `btruntime --vars` shows of a Java frame. */
#pragma once

#include "runtime/hotspot/describe/values.h"

/* Sets the values of `described`, allocating in `arena`. The method must have been named. */
void hotspot_describe_variables(struct hotspot *vm, const struct java_frame *frame,
                                const struct java_scope *scope, struct arena *arena,
                                struct managed_frame *described);
