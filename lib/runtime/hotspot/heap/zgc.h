/*
 * ZGC's references carry a colour, and are corrected only when Java code next loads them. So a
 * blocked thread's references often point to where an object was before the collector moved it.
 */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* Where the object is now. */
uint64_t hotspot_zgc_resolve(struct hotspot *vm, uint64_t pointer);

/* Whether a reference that a thread holds outside the heap leads to `object`. */
bool hotspot_zgc_leads_to(struct hotspot *vm, uint64_t reference, uint64_t object);
