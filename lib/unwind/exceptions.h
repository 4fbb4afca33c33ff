/*
 * GCC's unwinder delivers an exception by editing its own frame: _Unwind_RaiseException and its
 * siblings overwrite the registers that they saved with those of the handler's frame, move sp, and
 * "return" to the landing pad. Their call-frame information shows none of this.
 */
#pragma once

#include "unwind/cfi.h"

/* cfi_apply for a rule whose `delivery` is set. */
enum step_result exceptions_step(const struct cfi_rule *rule, struct step *step,
                                 struct frame *frame);
