/* The VM's list of threads, and which of the snapshot's threads each one is. */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* False for a thread that runs no Java code, such as a garbage collector's. */
bool hotspot_thread_find(struct hotspot *vm, const struct thread *thread,
                         struct java_thread *found);

typedef bool thread_test(struct hotspot *vm, const struct java_thread *thread, uint64_t key);

/* The thread that passes the test, or NULL. Valid until the next call of either function. */
const struct java_thread *hotspot_thread_search(struct hotspot *vm, thread_test *test,
                                                uint64_t key);
/* The same for the thread whose JavaThread is at `address`, or whose stack holds it. */
const struct java_thread *hotspot_thread_at(struct hotspot *vm, uint64_t address);
/* Makes `vm->threads` current. */
void hotspot_threads_refresh(struct hotspot *vm);
/* The thread's id in the snapshot, or zero if it is not there. */
int64_t hotspot_thread_tid(struct hotspot *vm, const struct java_thread *thread);
