/* Calls and frame-pointer chains, which are alike in 32-bit and 64-bit x86 code. */
#pragma once

#include "arch/arch.h"

enum verdict x86_follows_call(struct memory *memory, uint64_t address);
enum step_result x86_step_frame_pointer(struct step *step);
bool x86_is_fiber_root(struct memory *memory, uint64_t address);
/* The state that a sigcontext's `fpstate` points to. An FSAVE area of that size comes first. */
struct extent x86_saved_vector_registers(struct memory *memory, uint64_t fpstate_address,
                                         unsigned fsave_size);
