/* What --registers shows in both text and JSON. */
#pragma once

#include "base/buffer.h"
#include "snapshot/snapshot.h"

/* Appends "rsp+16" or "expression". False, with nothing appended, when the rule is unknown. */
static inline bool append_cfa_rule(struct buffer *out, const struct arch *arch,
                                   const struct frame *frame)
{
    if (frame->cfa_register == CFA_EXPRESSION) {
        buffer_append_string(out, "expression");
        return true;
    }
    if (!arch || frame->cfa_register >= arch->register_count) {
        return false;
    }
    buffer_printf(out, "%s%+" PRId32, arch->register_names[frame->cfa_register], frame->cfa_offset);
    return true;
}
