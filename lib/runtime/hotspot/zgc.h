/* ZGC's references carry a colour, and may point to where an object was before it moved. */
#pragma once

#include "vm.h"

/* Where the object is now. */
uint64_t hotspot_zgc_resolve(struct hotspot *vm, uint64_t pointer);
