/* DWARF call-frame information: running its instructions to a rule, and applying the rule. */
#pragma once

#include "arch/arch.h"
#include "snapshot/frames.h"

enum cfi_location {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* saved at CFA + offset */
    CFI_IS_OFFSET,     /* is CFA + offset */
    CFI_IN_REGISTER,   /* is the register `source`, plus offset */
    CFI_AT_EXPRESSION, /* saved where the expression says */
    CFI_IS_EXPRESSION,
};

struct cfi_column {
    uint8_t slot;
    uint8_t location; /* enum cfi_location */
    uint8_t source;
    uint32_t expression_size;
    int64_t offset;
    const uint8_t *expression;
};

/* Whether the function delivers exceptions through __builtin_eh_return: see exceptions.h. */
enum cfi_delivery {
    DELIVERY_NONE,
    DELIVERY_SAVED,   /* it has saved the registers that it will overwrite */
    DELIVERY_LEAVING, /* it has begun to reload them */
};

/* How to get from one address's frame to its caller. Only registers that change are listed. */
struct cfi_rule {
    struct cfi_column cfa; /* CFI_IN_REGISTER or CFI_IS_EXPRESSION */
    uint8_t return_slot;
    bool signal_frame;
    uint8_t delivery; /* enum cfi_delivery */
    uint8_t column_count;
    struct cfi_column columns[];
};

/* The instructions that describe one function, and the constants of their CIE. */
struct cfi_program {
    struct bytes initial_instructions, instructions;
    uint64_t start, end;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    bool signal_frame, from_debug_frame;
    /* For DW_CFA_set_loc: its operand's encoding, where `instructions` lie, and what to add. */
    uint8_t pointer_encoding;
    uint64_t instructions_address, bias;
    /* A JIT's private opcode with no operand, which moves the location to `private_location`. */
    uint8_t private_opcode;
    uint64_t private_location;
};

/* The rule at `address`, allocated in `arena` with its expressions; NULL for a bad program. */
const struct cfi_rule *cfi_rule_at(const struct arch *arch, const struct cfi_program *program,
                                   uint64_t address, struct arena *arena);

/* Steps by the rule, and notes its CFA rule in `frame`. Never declines. */
enum step_result cfi_apply(const struct cfi_rule *rule, struct step *step, struct frame *frame);
