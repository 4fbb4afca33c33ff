/* Turns a compact unwind word into the rule that DWARF would have given. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/compact.h"

enum { COMPACT_COLUMN_LIMIT = 12 };

/* A rule, with room for its columns. */
union compact_rule {
    struct cfi_rule rule;
    uint8_t room[sizeof(struct cfi_rule) + COMPACT_COLUMN_LIMIT * sizeof(struct cfi_column)];
};

enum compact_meaning {
    COMPACT_RULE,
    COMPACT_DWARF,   /* `dwarf_offset` is that of an FDE in __eh_frame */
    COMPACT_NOTHING, /* the function has no unwind information */
    COMPACT_NO_CODE, /* the frame's size is in an instruction that cannot be read */
    COMPACT_INVALID,
};

enum compact_meaning compact_decode(const struct arch *arch, struct memory *memory,
                                    const struct compact_entry *entry, union compact_rule *decoded,
                                    uint32_t *dwarf_offset);
