/*
 * A cache of the results at one return address. Threads and samples repeat the same few
 * calls, and reading a memo costs a few words of stack where the analysis costs many instructions.
 */
#pragma once

#include "arch/analysis/candidate.h"

/* False unless the frame has the return address and the shape of one that was analyzed. */
bool memo_recall(struct step *step, enum step_result *result);
void memo_keep(const struct step *step, enum step_result result, const struct candidate *candidate);
