/* Signal frames and faulting instructions on x86, for both word sizes. */
#pragma once

#include "arch/faults.h"

struct signal_frame x86_read_signal_frame(struct memory *memory, uint64_t sp);
bool x86_decode_fault(const struct arch *arch, struct memory *memory,
                      const struct registers *registers, struct faulting_instruction *instruction);
