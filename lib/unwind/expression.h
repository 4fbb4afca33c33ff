/* DWARF expressions, as call-frame information uses them. */
#pragma once

#include "arch/arch.h"

/*
 * Evaluates against the callee's registers, with `initial` on the stack if it is not NULL.
 * On failure `step->end` says why.
 */
bool expression_evaluate(struct bytes expression, struct step *step, const uint64_t *initial,
                         uint64_t *result);
