/* The instruction analysis for x86, whose decoder is Zydis. */
#pragma once

#include "arch/arch.h"

/* For both word sizes. Declines, with a notice, if Zydis cannot be loaded. */
enum step_result x86_step_instructions(struct step *step);
