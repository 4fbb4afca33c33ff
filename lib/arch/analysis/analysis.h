/*
 * Unwinding without tables or frame pointers, by running a function's instructions on what is known
 * of its frame: from pc on to a return, or from its entry up to pc. A machine supplies the decoder.
 */
#pragma once

#include "arch/analysis/instruction.h"

/* Declines unless the return address that it finds follows a call that could have led here. */
enum step_result analysis_step(struct step *step, const struct instruction_set *set);

/*
 * For a machine with a link register, once a chain of frames has given the step a caller: whether
 * the function may not have joined that chain, being a leaf or in its prologue or epilogue.
 */
bool analysis_chain_may_skip_caller(const struct step *step);
