/*
 * ZGC's references carry a colour, and are corrected only when Java code next loads them. So a
 * blocked thread's references often point to where an object was before the collector moved it.
 */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* Where the object is now. */
uint64_t hotspot_zgc_resolve(struct hotspot *vm, uint64_t pointer);

/* Generational ZGC keeps no colour in frames, so there a reference may mean either of two places.
 */
struct zgc_places {
    uint64_t if_current, if_stale;
};

/* For a reference in a frame. With any other collector, both are `reference`. */
struct zgc_places hotspot_zgc_places(struct hotspot *vm, uint64_t reference);
