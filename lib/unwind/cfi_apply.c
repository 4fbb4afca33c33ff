/* Applies a call-frame rule to a frame's registers. */
#include "unwind/cfi.h"
#include "unwind/expression.h"

static bool evaluate(const struct cfi_column *column, struct step *step, const uint64_t *cfa,
                     uint64_t *value)
{
    return expression_evaluate((struct bytes){column->expression, column->expression_size}, step,
                               cfa, value);
}

static bool read_register(struct step *step, unsigned slot, int64_t offset, uint64_t *value)
{
    if (!registers_has(step->callee, slot)) {
        step->end = END_MISSING_REGISTER;
        return false;
    }
    *value = step->callee->values[slot] + (uint64_t)offset;
    return true;
}

static inline bool recover(const struct cfi_column *column, struct step *step, uint64_t cfa,
                           uint64_t *value)
{
    /* Nearly every rule is this one. */
    if (column->location == CFI_AT_OFFSET) {
        return step_read_word(step, cfa + (uint64_t)column->offset, value);
    }
    switch (column->location) {
    case CFI_IS_OFFSET:
        *value = cfa + (uint64_t)column->offset;
        return true;
    case CFI_IN_REGISTER:
        return read_register(step, column->source, column->offset, value);
    case CFI_AT_EXPRESSION:
        return evaluate(column, step, &cfa, value) && step_read_word(step, *value, value);
    case CFI_IS_EXPRESSION:
        return evaluate(column, step, &cfa, value);
    default:
        return false;
    }
}

static bool returns_nowhere(const struct cfi_rule *rule)
{
    for (size_t i = 0; i < rule->column_count; i++) {
        if (rule->columns[i].slot == rule->return_slot) {
            return rule->columns[i].location == CFI_UNDEFINED;
        }
    }
    return false;
}

enum step_result cfi_apply(const struct cfi_rule *rule, struct step *step, struct frame *frame)
{
    const struct arch *arch = step->arch;
    bool simple = rule->cfa.location == CFI_IN_REGISTER;
    frame->cfa_register = simple ? rule->cfa.source : CFA_EXPRESSION;
    frame->cfa_offset = simple ? (int32_t)rule->cfa.offset : 0;
    uint64_t cfa;
    if (!(simple ? read_register(step, rule->cfa.source, rule->cfa.offset, &cfa)
                 : evaluate(&rule->cfa, step, NULL, &cfa))) {
        return returns_nowhere(rule) ? STEP_ROOT : STEP_FAILED;
    }
    registers_set(step->caller, arch->sp, cfa);

    bool has_return_address = false;
    uint64_t return_address = 0;
    for (const struct cfi_column *column = rule->columns;
         column < rule->columns + rule->column_count; column++) {
        uint64_t value;
        bool known = recover(column, step, cfa, &value);
        if (column->slot == rule->return_slot) {
            if (!known) {
                return column->location == CFI_UNDEFINED ? STEP_ROOT : STEP_FAILED;
            }
            has_return_address = true;
            return_address = value;
        } else if (known) {
            registers_set(step->caller, column->slot, value);
        } else if (column->slot != arch->sp) {
            registers_forget(step->caller, column->slot);
        }
    }
    /* With no rule, the return address is still in the link register. */
    if (!has_return_address) {
        if (rule->return_slot == arch->pc) {
            return step_fail(step, END_BAD_UNWIND_INFO);
        }
        if (!read_register(step, rule->return_slot, 0, &return_address)) {
            return STEP_FAILED;
        }
    }
    registers_set(step->caller, arch->pc, return_address);
    step->signal_frame = rule->signal_frame;
    return STEP_CALLER;
}
