/*
 * What a garbage collector does to a reader. A copying one leaves the new address in the mark of
 * the old copy. A compacting one corrects all references first and moves the objects afterwards;
 * in between, the heap cannot be read. ZGC has tables of its own: see zgc.h.
 */
#pragma once

#include "runtime/hotspot/heap/objects.h"

/* The new copy of the object, where the old one will not do; otherwise `address`. */
uint64_t hotspot_follow_copy(struct hotspot *vm, uint64_t address);

/* Whether a collector has stopped the VM's threads. */
bool hotspot_is_in_collection(const struct hotspot *vm, struct memory *memory);
/* Waits for that to end. False if it has not after `limit` nanoseconds. */
bool hotspot_await_collection(const struct hotspot *vm, struct memory *live, uint64_t limit);
/* It rises whenever a collector that stops the threads may have moved objects. */
uint32_t hotspot_collection_count(const struct hotspot *vm, struct memory *memory);

/* These take a full-width reference from a frame or a lock stack. ZGC may have left it stale. */

/* False if it is not certain which object that is. */
bool hotspot_stack_object(struct hotspot *vm, uint64_t reference, struct java_object *object);
/* For an object that is known to be locked, which settles that doubt. */
struct java_object hotspot_locked_object(struct hotspot *vm, uint64_t reference);
bool hotspot_refers_to(struct hotspot *vm, uint64_t reference, uint64_t object);
