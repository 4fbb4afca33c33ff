/*
 * Apple's compact unwind tables (__unwind_info): a two-level index from an address to one 32-bit
 * word, which describes the function's frame once its prologue has run.
 */
#pragma once

#include "target/target.h"

struct compact_entry {
    uint64_t start, end; /* neighbours with the same word share one entry */
    uint32_t encoding;
};

enum compact_lookup { COMPACT_FOUND, COMPACT_ABSENT, COMPACT_UNREADABLE, COMPACT_DAMAGED };

enum compact_lookup compact_table_find(struct memory *memory, const struct module *module,
                                       uint64_t address, struct compact_entry *entry);

/*
 * Steps a frame of a Mach-O module. Where the table defers to DWARF, it sets `fde_address`,
 * and declines unless the frame was interrupted.
 */
enum step_result compact_unwind_step(struct target *target, const struct module *module,
                                     struct step *step, struct frame *frame, uint64_t *fde_address);
