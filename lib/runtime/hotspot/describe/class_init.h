/* A thread that needs a class which another is initializing waits until that one has finished. */
#pragma once

#include "runtime/hotspot/describe/waits.h"

/* If the thread waits for a class, rewrites `wait->info` to say so. `status` is its STATUS_ bits.
 */
void hotspot_find_class_wait(struct hotspot *vm, struct arena *arena, const struct thread *thread,
                             const struct java_thread *java, uint64_t status,
                             struct java_wait *wait);
