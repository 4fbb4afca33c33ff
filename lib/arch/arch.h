/*
 * An architecture is one table. lib/arch/machines/NAME.c defines `const struct arch arch_NAME`,
 * and the build lists that folder, so nothing else names it.
 */
#pragma once

#include "arch/step.h"
#include "base/error.h"

enum {
    SYSCALL_ARGUMENT_COUNT = 6,
    /* The code that a snapshot has for every frame. */
    CODE_AROUND_PC = 16,
    CODE_AT_FUNCTION_START = 64,
};

/* The answer of a check that may lack its bytes. */
enum verdict { VERDICT_NO, VERDICT_YES, VERDICT_UNKNOWN };

struct syscall_name {
    uint16_t number;
    const char *name;
};

/* The general registers as Linux lays them out, in NT_PRSTATUS and for PTRACE_GETREGSET alike. */
struct linux_registers {
    uint8_t word_count;
    const uint8_t *word_of_slot; /* for each slot, its index among those words */
    /* Word indexes, or REGISTER_NONE where another note holds the value. */
    uint8_t thread_pointer, syscall_number, syscall_result;
    uint8_t syscall_arguments[SYSCALL_ARGUMENT_COUNT];
};

/* What live capture needs to make a thread repeat a system call. */
struct linux_calls {
    struct bytes instruction; /* that makes one; empty if calls are never repeated */
    uint8_t number_word;      /* the index of the register in which it takes the call's number */
    uint32_t number_note;     /* the regset with the current call's number, where no word has it */
};

/* A register that lies outside that block: in a note of a core, which is also a ptrace regset. */
struct register_note {
    uint32_t type; /* zero if the architecture has no such note */
    uint64_t (*read)(struct cursor note);
};

/* Where a minidump's CONTEXT record has the registers, which are 64-bit words up to pc. */
struct minidump_context {
    uint16_t offset;
    const uint8_t *slot_of_word; /* NULL if minidumps of this architecture are not read */
};

/* The 16-byte registers of the NT_PRFPREG note, by DWARF's numbers. Variables may be in them. */
struct float_registers {
    uint8_t first, count;
    uint16_t offset; /* of the first, in the note */
    /* Those whose low halves calls preserve, and a `slot_of_dwarf` that puts them from slot 0 on.
     */
    uint8_t first_saved, saved_count;
    uint8_t (*slot_with_saved)(uint64_t number);
};

/* A conditional jump that reaches anywhere in a module: two bytes, then a distance from its end. */
struct far_branch {
    uint8_t opcode[2], mask[2];
    uint8_t distance_size;
};

struct arch {
    const char *name;
    const struct arch *variant; /* the next table of the same file: another width or byte order */
    struct encoding encoding;
    uint16_t elf_machine;

    uint8_t register_count;
    const char *const *register_names;
    uint8_t pc, sp, fp;
    uint8_t link;          /* where a call leaves the return address, or REGISTER_NONE: the stack */
    uint64_t callee_saved; /* a bit for each slot */
    /* The slots in which a landing pad gets its exception: GCC's EH_RETURN_DATA_REGNO. */
    uint64_t exception_data;
    uint16_t red_zone; /* bytes below sp that a function may use */
    /* The slot of a DWARF register, or REGISTER_NONE for one that unwinding does not need. */
    uint8_t (*slot_of_dwarf)(uint64_t number);

    struct linux_registers linux_registers;
    struct linux_calls linux_calls;
    /* Optional: each slot's number in a perf sample, from the kernel's asm/perf_regs.h. */
    const uint8_t *perf_register_of_slot;
    struct float_registers float_registers; /* optional */
    struct register_note thread_pointer_note, signature_mask_note;
    struct minidump_context minidump_context;
    const struct stub_format *stubs;     /* optional: how its PLT is read */
    const struct syscall_name *syscalls; /* optional: those that block, up to a NULL name */

    /* Crosses the kernel's signal trampoline, recognized by its code, where it has no tables. */
    enum step_result (*step_signal)(struct step *step);
    /* Where the signal frame under such a trampoline has the vector and floating-point registers.
     */
    struct extent (*saved_vector_registers)(struct step *step);
    /* The decoder for instruction analysis. NULL, with a notice, if it cannot be loaded. */
    const struct instruction_set *(*instruction_set)(struct notices *notices);
    enum step_result (*step_frame_pointer)(struct step *step);
    /* Whether the instruction that ends at `address` is a call. */
    enum verdict (*follows_call)(struct memory *memory, uint64_t address);
    /* Optional. Whether a fiber library plants this code as a new fiber's return address. */
    bool (*is_fiber_root)(struct memory *memory, uint64_t address);
    /* Optional. Removes a signature from a return address; `mask` is zero when unknown. */
    uint64_t (*strip_return_address)(uint64_t address, uint64_t mask);
    /* Optional, where GCC moves a function's rare paths away: how the function jumps to them. */
    struct far_branch far_branch;
    const struct arch_faults *faults; /* optional: see arch/faults.h */
};

/* NULL for an architecture that btkit lacks. */
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_elf(uint16_t machine, struct encoding encoding);

/* NULL for a call that the table does not list. */
const char *arch_syscall_name(const struct arch *arch, uint64_t number);

/* One word of Linux's register block, which the caller has checked to be whole. */
uint64_t arch_linux_word(const struct arch *arch, struct bytes block, unsigned index);

/* What a call leaves on the stack. */
static inline unsigned arch_return_address_size(const struct arch *arch)
{
    return arch->link == REGISTER_NONE ? arch->encoding.word_size : 0;
}

/* For a function that has not yet touched the stack, as after a call through a wild pointer. */
enum step_result arch_step_at_entry(struct step *step);

/* A return address without its signature, where the architecture signs them. */
static inline uint64_t step_strip(const struct step *step, uint64_t address)
{
    return step->arch->strip_return_address
               ? step->arch->strip_return_address(address, step->pointer_signature_mask)
               : address;
}
