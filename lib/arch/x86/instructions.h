/*
 * Unwinding x86 code that has neither tables nor frame pointers, by running its instructions on
 * what is known of the frame: from pc on to a return, or from the function's start up to pc.
 */
#pragma once

#include "arch/arch.h"

/* For both word sizes. Declines unless the return address that it finds follows a call. */
enum step_result x86_step_instructions(struct step *step);
