/* The stubs that linkers and the vDSO put between a call and its function, which have no symbols.
 */
#pragma once

#include "base/cursor.h"

struct stub_format {
    /* The distance at which PLT stubs are looked for, and what to skip after finding one. */
    uint8_t alignment, shortest;
    /*
     * The slot of the global offset table that a PLT stub at `address` jumps through, or zero.
     * `table` is that table's address.
     */
    uint64_t (*plt_slot)(struct cursor code, uint64_t address, uint64_t table);
    /* Optional. Where a function leads that is nothing but a jump, or zero. */
    uint64_t (*jump_target)(struct cursor function, uint64_t address);
};

extern const struct stub_format stubs_x86_64, stubs_i386, stubs_aarch64;

/* NULL if unknown. Also serves machines whose files are symbolized, though btkit cannot unwind
 * them. */
const struct stub_format *stubs_of_machine(uint16_t elf_machine, struct encoding encoding);
