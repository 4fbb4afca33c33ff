/*
 * Unwinding without tables or frame pointers, by running a function's instructions on what is known
 * of its frame: from pc on to a return, or from its entry up to pc. A machine supplies the decoder.
 */
#pragma once

#include "arch/analysis/instruction.h"

/* Declines unless the return address that it finds follows a call that could have led here. */
enum step_result analysis_step(struct step *step, const struct instruction_set *set);
