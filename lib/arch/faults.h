/* What it takes to explain a crash on one architecture. */
#pragma once

#include "arch/arch.h"

enum { INSTRUCTION_TEXT_SIZE = 96, INSTRUCTION_ACCESS_LIMIT = 4, TRACKED_ARGUMENT_COUNT = 2 };

struct memory_access {
    uint64_t address, size;
    bool writes;
};

/* The instruction at a thread's pc, with its operands worked out from the registers. */
struct faulting_instruction {
    char text[INSTRUCTION_TEXT_SIZE];
    struct memory_access accesses[INSTRUCTION_ACCESS_LIMIT];
    size_t access_count;
    uint64_t target; /* of an indirect jump, call or return; zero if there is none */
    bool needs_alignment;
    bool divides, divides_by_zero;
    bool is_trap; /* planted on purpose, as by __builtin_trap */
    bool is_privileged;
};

/* The access that covers `address`, or NULL. */
static inline const struct memory_access *
faulting_access_at(const struct faulting_instruction *instruction, uint64_t address)
{
    for (size_t i = 0; i < instruction->access_count; i++) {
        if (address - instruction->accesses[i].address < instruction->accesses[i].size) {
            return &instruction->accesses[i];
        }
    }
    return NULL;
}

/* The last processor exception of a thread, which Linux copies into every signal frame. */
enum last_fault { LAST_FAULT_UNKNOWN, LAST_FAULT_PAGE, LAST_FAULT_PROTECTION };

struct signal_frame {
    uint64_t siginfo; /* its address; the kernel fills it in only for a handler with SA_SIGINFO */
    enum last_fault last_fault;
    uint64_t fault_address; /* for LAST_FAULT_PAGE */
};

struct arch_faults {
    /* Slots, or REGISTER_NONE for arguments that are passed on the stack. */
    uint8_t arguments[TRACKED_ARGUMENT_COUNT], result;
    uint8_t plt_target; /* the slot that a PLT entry jumps through, or REGISTER_NONE */
    /* `sp` is that of the signal trampoline's frame. */
    struct signal_frame (*read_signal_frame)(struct memory *memory, uint64_t sp);
    /* Optional. */
    bool (*decode)(const struct arch *arch, struct memory *memory,
                   const struct registers *registers, struct faulting_instruction *instruction);
};
