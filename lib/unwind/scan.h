/* The method of last resort: search the stack for a word that looks like a return address. */
#pragma once

#include "arch/arch.h"

/* `stack_top` is zero when it is unknown. What this finds may be stale, so it marks a gap. */
enum step_result scan_step(struct step *step, uint64_t stack_top);
