/*
 * Unwinding without tables or frame pointers, by running a function's instructions on what is known
 * of its frame: from pc on to a return, or from its entry up to pc. A machine supplies the decoder.
 */
#pragma once

#include "arch/analysis/instruction.h"

/* Declines unless the return address that it finds follows a call that could have led here. */
enum step_result analysis_step(struct step *step);

/* The function called by the instruction that ends at `address`, or zero. */
uint64_t analysis_callee_before(const struct step *step, uint64_t address);
/* Whether a short function has no instruction that returns or jumps out of it. */
bool analysis_never_returns(const struct step *step, uint64_t start, uint64_t end);

/*
 * For a machine with a link register, once a chain of frames has given the step a caller: whether
 * the function may not have joined that chain, being a leaf or in its prologue or epilogue.
 */
bool analysis_chain_may_skip_caller(const struct step *step);
