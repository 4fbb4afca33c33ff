/* The instruction analysis for x86, whose decoder is Zydis. */
#pragma once

#include "arch/arch.h"

/* NULL, with a notice, if Zydis cannot be loaded. */
const struct instruction_set *x86_instruction_set_32(struct notices *notices);
const struct instruction_set *x86_instruction_set_64(struct notices *notices);
