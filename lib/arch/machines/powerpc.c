/* PowerPC: 32-bit big-endian, and 64-bit little-endian (ELFv2). Slots are r0 to r31, pc and lr. */
#include "arch/analysis/analysis.h"

#include <elf.h>

enum { SP = 1, FIRST_SAVED = 14, FP = 31, PC = 32, LINK = 33, REGISTER_COUNT };
enum { INSTRUCTION_SIZE = 4 };

static const char *const register_names[REGISTER_COUNT] = {
    "r0",  "r1",  "r2",  "r3",  "r4",  "r5",  "r6",  "r7",  "r8",  "r9",  "r10", "r11",
    "r12", "r13", "r14", "r15", "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23",
    "r24", "r25", "r26", "r27", "r28", "r29", "r30", "r31", "pc",  "lr",
};

/* struct pt_regs, which a signal frame holds too. */
static const uint8_t word_of_slot[REGISTER_COUNT] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 36,
};

static uint8_t slot_of_dwarf(uint64_t number)
{
    /* .debug_frame may number the link register 108, but then as its return column: here it is v31.
     */
    enum { GCC_LINK = 65, SIGNAL_PC = 67 };
    if (number == SIGNAL_PC) {
        return PC; /* the column in which the vDSO's trampolines give the interrupted address */
    }
    if (number == GCC_LINK) {
        return LINK;
    }
    return number < PC ? (uint8_t)number : REGISTER_NONE;
}

/* The top six bits of an instruction. */
enum opcode {
    OPCODE_ILLEGAL = 0,
    OPCODE_ADDI = 14,
    OPCODE_ADDIS = 15,
    OPCODE_BC = 16,
    OPCODE_SC = 17,
    OPCODE_B = 18,
    OPCODE_BRANCH_REGISTER = 19,
    OPCODE_ORI = 24,
    OPCODE_EXTENDED = 31,
    OPCODE_LWZ = 32,
    OPCODE_STW = 36,
    OPCODE_STWU = 37,
    OPCODE_LMW = 46,
    OPCODE_STMW = 47,
    OPCODE_LD = 58,
    OPCODE_STD = 62,
};

/* Bits 1 to 10, under OPCODE_BRANCH_REGISTER and OPCODE_EXTENDED. */
enum extended_opcode {
    EXTENDED_BCLR = 16,
    EXTENDED_SUBF = 40,
    EXTENDED_NEG = 104,
    EXTENDED_STDUX = 181,
    EXTENDED_STWUX = 183,
    EXTENDED_ADD = 266,
    EXTENDED_MFSPR = 339,
    EXTENDED_OR = 444,
    EXTENDED_MTSPR = 467,
    EXTENDED_BCCTR = 528,
};

enum { WORD_FETCH_PC = 0x429f0001, WORD_TRAP = 0x7fe00008, WORD_SC = 0x44000002 };

static bool is_branch(uint32_t word)
{
    unsigned opcode = word >> 26;
    unsigned extended = bit_field(word, 1, 10);
    return opcode == OPCODE_B || opcode == OPCODE_BC ||
           (opcode == OPCODE_BRANCH_REGISTER &&
            (extended == EXTENDED_BCLR || extended == EXTENDED_BCCTR));
}

static bool sets_link(uint32_t word)
{
    return word & 1;
}

/* Position-independent code learns its own address with `bcl 20, 31`, which never returns there. */
static bool fetches_pc(uint32_t word)
{
    return (word & 0xffff0003) == WORD_FETCH_PC;
}

static bool is_call(uint32_t word)
{
    return is_branch(word) && sets_link(word) && !fetches_pc(word);
}

static enum verdict follows_call(struct memory *memory, uint64_t address)
{
    uint64_t word;
    if (address % INSTRUCTION_SIZE != 0) {
        return VERDICT_NO;
    }
    if (!memory_read_unsigned(memory, address - INSTRUCTION_SIZE, INSTRUCTION_SIZE, &word)) {
        return VERDICT_UNKNOWN;
    }
    return is_call((uint32_t)word) ? VERDICT_YES : VERDICT_NO;
}

static void decode_branch(uint32_t word, struct instruction *instruction)
{
    enum { ABSOLUTE = 2, ALWAYS = 0x14 };
    unsigned opcode = word >> 26;
    instruction->conditional = opcode != OPCODE_B && (bit_field(word, 21, 5) & ALWAYS) != ALWAYS;
    if (opcode == OPCODE_BRANCH_REGISTER) {
        bool to_link = bit_field(word, 1, 10) == EXTENDED_BCLR;
        instruction->flow = to_link ? FLOW_RETURN : FLOW_COMPUTED_JUMP;
    } else {
        int64_t distance = signed_bit_field(word, 2, opcode == OPCODE_B ? 24 : 14);
        instruction->flow = FLOW_JUMP;
        instruction->target =
            (word & ABSOLUTE ? 0 : instruction->address) + (uint64_t)distance * INSTRUCTION_SIZE;
    }
    if (sets_link(word)) {
        instruction->flow = is_call(word) ? FLOW_CALL : FLOW_NEXT;
        instruction->clobbered = REGISTER_BIT(LINK);
    }
}

static void decode_extended(uint32_t word, struct instruction *instruction)
{
    enum { SPECIAL_LINK = 0x100 };
    unsigned first = bit_field(word, 21, 5);
    unsigned second = bit_field(word, 16, 5);
    unsigned third = bit_field(word, 11, 5);
    unsigned extended = bit_field(word, 1, 10);
    bool names_link = bit_field(word, 11, 10) == SPECIAL_LINK;
    if (word == WORD_TRAP) {
        instruction->flow = FLOW_TRAP;
    } else if (extended == EXTENDED_OR && first == third) {
        instruction_add(instruction, OPERATION_ADD, second, first, 0);
    } else if (extended == EXTENDED_ADD) {
        instruction_add_registers(instruction, OPERATION_ADD, first, second, third);
    } else if (extended == EXTENDED_MFSPR && names_link) {
        instruction_add(instruction, OPERATION_ADD, first, LINK, 0);
    } else if (extended == EXTENDED_MTSPR && names_link) {
        instruction_add(instruction, OPERATION_ADD, LINK, first, 0);
    } else if (extended == EXTENDED_STWUX || extended == EXTENDED_STDUX) {
        instruction_add_registers(instruction, OPERATION_STORE, first, second, third);
        instruction_add_registers(instruction, OPERATION_ADD, second, second, third);
    } else if (extended == EXTENDED_NEG || extended == EXTENDED_SUBF) {
        instruction->clobbered = REGISTER_BIT(first); /* the size that alloca asks for */
    }
}

static void decode_transfer(uint32_t word, bool wide, struct instruction *instruction)
{
    unsigned opcode = word >> 26;
    unsigned slot = bit_field(word, 21, 5);
    unsigned base = bit_field(word, 16, 5);
    bool doubleword = opcode == OPCODE_LD || opcode == OPCODE_STD;
    bool loads = opcode == OPCODE_LWZ || opcode == OPCODE_LMW || opcode == OPCODE_LD;
    int64_t offset = signed_bit_field(word, 0, 16) & (doubleword ? ~3 : ~0);
    unsigned last = opcode == OPCODE_LMW || opcode == OPCODE_STMW ? FP : slot;
    if (base == 0 || doubleword != wide) {
        instruction->clobbered = loads ? REGISTER_BIT(slot) : 0;
        return;
    }
    for (unsigned next = slot; next <= last; next++) {
        instruction_add(instruction, loads ? OPERATION_LOAD : OPERATION_STORE, next, base,
                        offset + (next - slot) * (int64_t)sizeof(uint32_t));
    }
    if (opcode == OPCODE_STWU || (doubleword && bit_field(word, 0, 2) == 1)) {
        instruction_add(instruction, OPERATION_ADD, base, base, offset);
    }
}

static bool decode(struct code *code, struct instruction *instruction)
{
    uint32_t word;
    if (!code_read_fixed(code, instruction, &word)) {
        return false;
    }
    unsigned first = bit_field(word, 21, 5);
    unsigned second = bit_field(word, 16, 5);
    switch (word >> 26) {
    case OPCODE_ILLEGAL:
        instruction->flow = FLOW_TRAP;
        break;
    case OPCODE_SC:
        instruction->flow = FLOW_SYSCALL;
        break;
    case OPCODE_ADDI:
    case OPCODE_ADDIS:
        instruction_add(instruction, OPERATION_ADD, first, second ? second : REGISTER_NONE,
                        signed_bit_field(word, 0, 16) * (word >> 26 == OPCODE_ADDIS ? 1 << 16 : 1));
        break;
    case OPCODE_ORI:
        if (first == second && bit_field(word, 0, 16) == 0) {
            instruction->flow = FLOW_PADDING;
        } else {
            instruction_add(instruction, OPERATION_OR, second, first, bit_field(word, 0, 16));
        }
        break;
    case OPCODE_EXTENDED:
        decode_extended(word, instruction);
        break;
    case OPCODE_LWZ:
    case OPCODE_STW:
    case OPCODE_STWU:
    case OPCODE_LMW:
    case OPCODE_STMW:
    case OPCODE_LD:
    case OPCODE_STD:
        decode_transfer(word, code->step->arch->encoding.word_size == 8, instruction);
        break;
    default:
        if (is_branch(word)) {
            decode_branch(word, instruction);
        }
    }
    return true;
}

static const struct instruction_set *instruction_set(UNUSED struct notices *notices)
{
    static const struct instruction_set set = {
        .decode = decode,
        .alignment = INSTRUCTION_SIZE,
        .shortest_call = INSTRUCTION_SIZE,
        .longest_call = INSTRUCTION_SIZE,
        .syscall_number = 0,
        .syscall_result = 3,
        .exit_syscall = 1,
        .has_back_chain = true,
    };
    return &set;
}

enum {
    WORD_SIGRETURN = 0x38000077,    /* li r0, 119 */
    WORD_RT_SIGRETURN = 0x380000ac, /* li r0, 172 */
    WORD_DROP_FRAME = 0x38210080,   /* addi r1, r1, 128 */
    DROPPED_FRAME_SIZE = 128,
    QEMU_FRAME_SIZE = 144,
    /* In 32 bits, from sp to a pointer to the saved registers; in 64, from the ucontext to them. */
    SIGFRAME_REGISTERS_POINTER = 0x5c,
    RT_SIGFRAME_REGISTERS_POINTER = 0x100,
    UCONTEXT_REGISTERS = 0xe8,
};

static uint64_t instruction_at(struct memory *memory, uint64_t address)
{
    uint64_t word;
    memory_read_unsigned(memory, address, INSTRUCTION_SIZE, &word);
    return word;
}

/* glibc's makecontext plants code of its own, which finds the next context. */
static bool is_fiber_root(struct memory *memory, uint64_t address)
{
    const uint64_t test_r31 = 0x7fe3fb79;  /* mr. r3, r31 */
    const uint64_t pop_frame = 0xe8210000; /* ld r1, 0(r1) */
    uint64_t first = instruction_at(memory, address);
    return memory->encoding.word_size == 4
               ? first == test_r31
               : first == pop_frame &&
                     fetches_pc((uint32_t)instruction_at(memory, address - INSTRUCTION_SIZE));
}

/* `call` is where the trampoline loads the system call's number. */
static bool find_saved_registers(struct step *step, uint64_t call, uint64_t *saved)
{
    uint64_t sp = registers_get(step->callee, SP);
    if (step->arch->encoding.word_size == 4) {
        bool plain = instruction_at(step->memory, call) == WORD_SIGRETURN;
        return step_read_word(
            step, sp + (plain ? SIGFRAME_REGISTERS_POINTER : RT_SIGFRAME_REGISTERS_POINTER), saved);
    }
    /* The kernel's trampoline first drops a dummy frame; that of qemu's user mode does not. */
    if (instruction_at(step->memory, call - INSTRUCTION_SIZE) != WORD_DROP_FRAME) {
        sp += QEMU_FRAME_SIZE;
    } else if (registers_get(step->callee, PC) < call) {
        sp += DROPPED_FRAME_SIZE;
    }
    *saved = sp + UCONTEXT_REGISTERS;
    return true;
}

/* Where the trampoline around pc loads the system call's number, or zero if it is no trampoline. */
static uint64_t find_sigreturn(const struct step *step)
{
    uint64_t call = registers_get(step->callee, PC);
    if (instruction_at(step->memory, call) == WORD_DROP_FRAME) {
        call += INSTRUCTION_SIZE;
    } else if (step->interrupted && instruction_at(step->memory, call) == WORD_SC) {
        call -= INSTRUCTION_SIZE;
    }
    uint64_t number = instruction_at(step->memory, call);
    bool found = (number == WORD_SIGRETURN || number == WORD_RT_SIGRETURN) &&
                 instruction_at(step->memory, call + INSTRUCTION_SIZE) == WORD_SC;
    return found ? call : 0;
}

/*
 * They follow the general ones, in struct mcontext and struct sigcontext:
 * arch/powerpc/include/uapi/asm/ucontext.h and sigcontext.h of Linux 6.1.
 */
static struct extent saved_vector_registers(struct step *step)
{
    enum {
        GENERAL_WORDS = 48,
        FLOATS = 33 * 8,
        VECTORS_32 = 8 + 33 * 16,
        VECTORS_64 = 8 + 101 * 8
    };
    unsigned word_size = step->arch->encoding.word_size;
    uint64_t call = find_sigreturn(step);
    uint64_t saved;
    if (!call || !find_saved_registers(step, call, &saved)) {
        return (struct extent){0};
    }
    return (struct extent){saved + GENERAL_WORDS * word_size,
                           FLOATS + (word_size == 8 ? VECTORS_64 : VECTORS_32)};
}

static enum step_result step_signal(struct step *step)
{
    unsigned word_size = step->arch->encoding.word_size;
    uint64_t call = find_sigreturn(step);
    if (!call) {
        return STEP_DECLINED;
    }
    step->signal_frame = true;
    uint64_t saved;
    if (!find_saved_registers(step, call, &saved)) {
        return STEP_FAILED;
    }
    for (unsigned slot = 0; slot < REGISTER_COUNT; slot++) {
        if (!step_restore(step, slot, saved + word_of_slot[slot] * word_size)) {
            return STEP_FAILED;
        }
    }
    return STEP_CALLER;
}

/* The word at sp is the caller's sp, and a function saves its return address in that frame. */
static enum step_result step_back_chain(struct step *step)
{
    unsigned word_size = step->arch->encoding.word_size;
    uint64_t sp = registers_get(step->callee, SP);
    uint64_t chain;
    if (!step_read_word(step, sp, &chain)) {
        return STEP_FAILED;
    }
    if (chain == 0) {
        return STEP_ROOT;
    }
    if (chain <= sp || chain % word_size != 0) {
        return step_fail(step, END_BAD_FRAME_POINTER);
    }
    step->caller->known = 0;
    registers_set(step->caller, SP, chain);
    if (!step_restore(step, PC, chain + (word_size == 8 ? 16 : 4))) {
        return STEP_FAILED;
    }
    step->skipped_frames = analysis_chain_may_skip_caller(step);
    /* _start gives up its place to a function that saves a null link in the last frame. */
    uint64_t next;
    bool is_last = step->caller->values[PC] == 0 && !step->skipped_frames &&
                   memory_read_word(step->memory, chain, &next) && next == 0;
    return is_last ? STEP_ROOT : STEP_CALLER;
}

#define POWERPC_TABLE(thread_register)                                                             \
    .register_count = REGISTER_COUNT, .register_names = register_names, .pc = PC, .sp = SP,        \
    .fp = FP, .link = LINK, .callee_saved = REGISTER_BIT(PC) - REGISTER_BIT(FIRST_SAVED),          \
    .exception_data = REGISTER_BIT(7) - REGISTER_BIT(3), .slot_of_dwarf = slot_of_dwarf,           \
    .linux_registers = {.word_count = 48,                                                          \
                        .word_of_slot = word_of_slot,                                              \
                        .thread_pointer = (thread_register),                                       \
                        .syscall_number = REGISTER_NONE,                                           \
                        .syscall_result = 3,                                                       \
                        .syscall_arguments = {34, 4, 5, 6, 7, 8}},                                 \
    .step_signal = step_signal, .saved_vector_registers = saved_vector_registers,                  \
    .instruction_set = instruction_set, .step_frame_pointer = step_back_chain,                     \
    .follows_call = follows_call, .is_fiber_root = is_fiber_root

static const struct arch ppc64le = {
    .name = "ppc64le",
    .encoding = {.word_size = 8},
    .elf_machine = EM_PPC64,
    .red_zone = 288,
    POWERPC_TABLE(13),
};

const struct arch arch_powerpc = {
    .name = "powerpc",
    .variant = &ppc64le,
    .encoding = {.word_size = 4, .big_endian = true},
    .elf_machine = EM_PPC,
    POWERPC_TABLE(2),
};
