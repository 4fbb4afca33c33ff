/* Recognizes, by their instructions, the two places where a C library starts a stack. */
#pragma once

#include "arch/analysis/instruction.h"

/* Whether the step's frame is in _start, or in the child's half of clone. */
bool roots_include_frame(struct code *code);
/* A cheap first test for a child that has only just left the kernel, and looks like its parent. */
bool roots_may_be_new_thread(const struct code *code);
