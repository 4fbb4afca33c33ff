/* DWARF expressions, as call-frame information uses them. */
#pragma once

#include "arch/arch.h"

/*
 * Evaluates against the callee's registers, with `initial` on the stack if it is not NULL.
 * On failure `step->end` says why.
 */
bool expression_evaluate(struct bytes expression, struct step *step, const uint64_t *initial,
                         uint64_t *result);

enum { EXPRESSION_STACK_LIMIT = 64 };

/* For a reader that has operations of its own. A failure fails `code`, and sets `end`. */
struct expression_machine {
    struct cursor code;
    struct step *step;
    unsigned bits; /* values are as wide as the target's words */
    const char *end;
    size_t depth;
    uint64_t stack[EXPRESSION_STACK_LIMIT];
};

void expression_begin(struct expression_machine *machine, struct cursor code, struct step *step);
void expression_push(struct expression_machine *machine, uint64_t value);
uint64_t expression_pop(struct expression_machine *machine);
/* Its operands come next in `code`. */
void expression_execute(struct expression_machine *machine, uint8_t operation);
