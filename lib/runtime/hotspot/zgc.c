#include "zgc.h"

enum { REMAP_SHIFT = 12, REMAP_MASK = 0xf, COLOUR_BITS = 16 };

uint64_t hotspot_zgc_resolve(struct hotspot *vm, uint64_t pointer)
{
    if (!vm->globals.generational_zgc) {
        return pointer;
    }
    int remap = __builtin_ffs((int)(pointer >> REMAP_SHIFT & REMAP_MASK));
    return pointer >> (vm->machine->zgc_shifts_by_colour ? REMAP_SHIFT + remap : COLOUR_BITS);
}
