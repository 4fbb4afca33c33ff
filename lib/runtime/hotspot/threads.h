/* The VM's list of threads, and which of the snapshot's threads each one is. */
#pragma once

#include "runtime/hotspot/vm.h"

/* False for a thread that runs no Java code, such as a garbage collector's. */
bool hotspot_thread_find(struct hotspot *vm, const struct thread *thread,
                         struct java_thread *found);

/* Brings `vm->threads` up to date. */
void hotspot_threads_load(struct hotspot *vm);
/* In `vm->threads`, or NULL. */
struct java_thread *hotspot_thread_with_stack(struct hotspot *vm, uint64_t address);
/* The thread's id in the snapshot, or zero if it is not there. */
int64_t hotspot_thread_tid(struct hotspot *vm, struct java_thread *thread);
