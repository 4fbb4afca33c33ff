/* AArch64. Slots are the DWARF numbers: x0 to x30, sp, then pc. */
#include "arch/analysis/analysis.h"
#include "arch/faults.h"
#include "arch/stubs.h"

#include <elf.h>

enum { FP = 29, LINK = 30, SP = 31, PC = 32, REGISTER_COUNT };
enum { WORD_SIZE = 8, INSTRUCTION_SIZE = 4 };

static const char *const register_names[REGISTER_COUNT] = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
    "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
    "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc",
};

/* struct user_pt_regs has the same order, and then pstate. */
static const uint8_t word_of_slot[REGISTER_COUNT] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
};

static const struct syscall_name syscalls[] = {
    {4, "io_getevents"},
    {22, "epoll_pwait"},
    {25, "fcntl"},
    {29, "ioctl"},
    {32, "flock"},
    {56, "openat"},
    {57, "close"},
    {63, "read"},
    {64, "write"},
    {65, "readv"},
    {66, "writev"},
    {67, "pread64"},
    {68, "pwrite64"},
    {69, "preadv"},
    {70, "pwritev"},
    {71, "sendfile"},
    {72, "pselect6"},
    {73, "ppoll"},
    {75, "vmsplice"},
    {76, "splice"},
    {77, "tee"},
    {81, "sync"},
    {82, "fsync"},
    {83, "fdatasync"},
    {93, "exit"},
    {94, "exit_group"},
    {95, "waitid"},
    {98, "futex"},
    {101, "nanosleep"},
    {115, "clock_nanosleep"},
    {124, "sched_yield"},
    {128, "restart_syscall"},
    {133, "rt_sigsuspend"},
    {137, "rt_sigtimedwait"},
    {182, "mq_timedsend"},
    {183, "mq_timedreceive"},
    {188, "msgrcv"},
    {189, "msgsnd"},
    {192, "semtimedop"},
    {193, "semop"},
    {202, "accept"},
    {203, "connect"},
    {206, "sendto"},
    {207, "recvfrom"},
    {211, "sendmsg"},
    {212, "recvmsg"},
    {220, "clone"},
    {221, "execve"},
    {227, "msync"},
    {242, "accept4"},
    {243, "recvmmsg"},
    {260, "wait4"},
    {267, "syncfs"},
    {269, "sendmmsg"},
    {278, "getrandom"},
    {285, "copy_file_range"},
    {286, "preadv2"},
    {287, "pwritev2"},
    {292, "io_pgetevents"},
    {426, "io_uring_enter"},
    {435, "clone3"},
    {437, "openat2"},
    {441, "epoll_pwait2"},
    {449, "futex_waitv"},
    {0, NULL},
};

static uint8_t slot_of_dwarf(uint64_t number)
{
    return number < REGISTER_COUNT ? (uint8_t)number : REGISTER_NONE;
}

enum { DWARF_V0 = 64, VECTOR_COUNT = 32, DWARF_V8 = DWARF_V0 + 8, SAVED_VECTOR_COUNT = 8 };

/* v8 to v15 take the slots of x0 to x7, which no frame saves. */
static uint8_t slot_with_saved_vectors(uint64_t number)
{
    if (number - DWARF_V8 < SAVED_VECTOR_COUNT) {
        return (uint8_t)(number - DWARF_V8);
    }
    return number < SAVED_VECTOR_COUNT ? REGISTER_NONE : slot_of_dwarf(number);
}

/* Linux gives a process addresses above 48 bits only if it asks for them one by one. */
static uint64_t strip_return_address(uint64_t address, uint64_t mask)
{
    return address & ~(mask ? mask : UINT64_MAX << 48);
}

/* The classes of instruction that matter to a frame. */
struct pattern {
    uint32_t mask, bits;
};

static const struct pattern CALL = {0xfc000000, 0x94000000};
static const struct pattern CALL_REGISTER = {0xfeff0000, 0xd63f0000};
static const struct pattern JUMP = {0xfc000000, 0x14000000};
static const struct pattern JUMP_REGISTER = {0xfeff0000, 0xd61f0000};
static const struct pattern JUMP_ON_CONDITION = {0xff000000, 0x54000000};
static const struct pattern JUMP_ON_ZERO = {0x7e000000, 0x34000000};
static const struct pattern JUMP_ON_BIT = {0x7e000000, 0x36000000};
static const struct pattern LOOP_IF_UNEQUAL = {0xff80001f, 0x54800001};
static const struct pattern COMPARE_SP = {0xffe0ffff, 0xeb2063ff};
static const struct pattern RETURN = {0xffff0000, 0xd65f0000};
static const struct pattern SYSCALL = {0xffe0001f, 0xd4000001};
static const struct pattern BREAKPOINT = {0xffe0001f, 0xd4200000};
static const struct pattern UNDEFINED = {0xffff0000, 0x00000000};
static const struct pattern NO_OPERATION = {0xffffffff, 0xd503201f};
static const struct pattern ADD_IMMEDIATE = {0xbf800000, 0x91000000}; /* or subtract */
static const struct pattern ADD_EXTENDED = {0xbfe0fc00, 0x8b206000};
static const struct pattern ALIGN_SP = {0xffc0001f, 0x9240001f};
static const struct pattern MOVE_REGISTER = {0xffe0ffe0, 0xaa0003e0};
static const struct pattern MOVE_WIDE = {0x5f800000, 0x52800000};    /* movz and movk */
static const struct pattern PAGE_ADDRESS = {0x9f000000, 0x90000000}; /* adrp */
static const struct pattern COMPUTE_IMMEDIATE = {0x1c000000, 0x10000000};
static const struct pattern COMPUTE_REGISTER = {0x0e000000, 0x0a000000};
static const struct pattern TRANSFER_PAIR = {0x3a000000, 0x28000000};
static const struct pattern TRANSFER_SCALED = {0x3b000000, 0x39000000};
static const struct pattern TRANSFER_UNSCALED = {0x3b200000, 0x38000000};
static const struct pattern PLT_ADD = {0xffc003ff, 0x91000210};  /* add x16, x16, #slot */
static const struct pattern PLT_PUSH = {0xffffffff, 0xa9bf7bf0}; /* stp x16, x30, [sp, #-16]! */

static bool matches(uint64_t word, struct pattern pattern)
{
    return (word & pattern.mask) == pattern.bits;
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
    return matches(word, CALL) || matches(word, CALL_REGISTER) ? VERDICT_YES : VERDICT_NO;
}

/* Register 31 is sp in some fields, and zero in the others. */
static unsigned register_or_zero(uint32_t word, unsigned lowest)
{
    return bit_field(word, lowest, 5) == SP ? REGISTER_NONE : bit_field(word, lowest, 5);
}

static void clobber(struct instruction *instruction, unsigned slot)
{
    instruction->clobbered |= slot == REGISTER_NONE ? 0 : REGISTER_BIT(slot);
}

/* Zero, which is no instruction, if it cannot be read. */
static uint32_t word_before(struct code *code, const struct instruction *instruction,
                            unsigned distance)
{
    struct instruction earlier = {.address = instruction->address - distance * INSTRUCTION_SIZE};
    uint32_t word;
    return code_read_fixed(code, &earlier, &word) ? word : 0;
}

static void decode_jump(struct instruction *instruction, enum flow flow, int64_t distance)
{
    instruction->flow = flow;
    instruction->target = instruction->address + (uint64_t)distance * INSTRUCTION_SIZE;
}

static void decode_flow(struct code *code, uint32_t word, struct instruction *instruction)
{
    if (matches(word, CALL) || matches(word, JUMP)) {
        decode_jump(instruction, matches(word, CALL) ? FLOW_CALL : FLOW_JUMP,
                    signed_bit_field(word, 0, 26));
    } else if (matches(word, JUMP_ON_CONDITION) || matches(word, JUMP_ON_ZERO) ||
               matches(word, JUMP_ON_BIT)) {
        decode_jump(instruction, FLOW_JUMP,
                    signed_bit_field(word, 5, matches(word, JUMP_ON_BIT) ? 14 : 19));
        instruction->conditional = true;
        /* A loop that probes a large frame is left with sp equal to the other register. */
        uint32_t before = matches(word, LOOP_IF_UNEQUAL) ? word_before(code, instruction, 1) : 0;
        if (matches(before, COMPARE_SP)) {
            instruction_add(instruction, OPERATION_ADD, SP, register_or_zero(before, 16), 0);
        }
    } else if (matches(word, CALL_REGISTER)) {
        instruction->flow = FLOW_CALL;
    } else if (matches(word, JUMP_REGISTER)) {
        bool in_plt = matches(word_before(code, instruction, 1), PLT_ADD);
        instruction->flow = in_plt ? FLOW_TAIL_CALL : FLOW_COMPUTED_JUMP;
        if (in_plt && matches(word_before(code, instruction, 4), PLT_PUSH)) {
            instruction_add(instruction, OPERATION_ADD, SP, SP, 2 * WORD_SIZE);
        }
    } else if (matches(word, RETURN)) {
        instruction->flow = FLOW_RETURN;
        if (register_or_zero(word, 5) != REGISTER_NONE) {
            instruction_add(instruction, OPERATION_ADD, LINK, bit_field(word, 5, 5), 0);
        }
    } else if (matches(word, SYSCALL)) {
        instruction->flow = FLOW_SYSCALL;
    } else if (matches(word, BREAKPOINT) || matches(word, UNDEFINED)) {
        instruction->flow = FLOW_TRAP;
    } else if (matches(word, NO_OPERATION)) {
        instruction->flow = FLOW_PADDING;
    }
}

static void decode_computation(uint32_t word, struct instruction *instruction)
{
    unsigned result = bit_field(word, 0, 5);
    unsigned source = bit_field(word, 5, 5);
    enum operation add = bit_field(word, 30, 1) ? OPERATION_SUBTRACT : OPERATION_ADD;
    if (matches(word, ADD_IMMEDIATE)) {
        instruction_add(instruction, add, result, source,
                        bit_field(word, 10, 12) << (12 * bit_field(word, 22, 1)));
    } else if (matches(word, ADD_EXTENDED)) {
        instruction_add_registers(instruction, add, result, source, register_or_zero(word, 16));
    } else if (matches(word, ALIGN_SP)) {
        instruction_add(instruction, OPERATION_AND, SP, register_or_zero(word, 5),
                        (int64_t)(UINT64_MAX << (-bit_field(word, 16, 6) % 64)));
    } else if (matches(word, MOVE_REGISTER) && result != SP) {
        instruction_add(instruction, OPERATION_ADD, result, register_or_zero(word, 16), 0);
    } else if (matches(word, MOVE_WIDE) && result != SP) {
        unsigned shift = 16 * bit_field(word, 21, 2);
        bool keeps = bit_field(word, 29, 1);
        instruction_add(instruction, OPERATION_AND, result, keeps ? result : REGISTER_NONE,
                        (int64_t) ~(UINT64_C(0xffff) << shift));
        instruction_add(instruction, OPERATION_OR, result, result,
                        (int64_t)((uint64_t)bit_field(word, 5, 16) << shift));
    } else {
        clobber(instruction, register_or_zero(word, 0));
    }
}

/* The two bits that say when a load or a store moves its base register. */
enum indexing { INDEX_AFTER = 1, INDEX_BEFORE = 3 };

struct transfer {
    unsigned registers[2], count;
    bool loads, whole_words;
    int64_t offset;
    unsigned indexing;
};

static struct transfer describe_transfer(uint32_t word)
{
    unsigned size = bit_field(word, 30, 2);
    bool vector = bit_field(word, 26, 1);
    struct transfer transfer = {{register_or_zero(word, 0), register_or_zero(word, 10)},
                                .count = 1};
    if (matches(word, TRANSFER_PAIR)) {
        transfer.count = 2;
        transfer.loads = bit_field(word, 22, 1);
        transfer.whole_words = size == 2;
        transfer.offset = signed_bit_field(word, 15, 7) * (4 << (vector ? size : size / 2));
        transfer.indexing = bit_field(word, 23, 2);
    } else {
        bool scaled = matches(word, TRANSFER_SCALED);
        transfer.loads = bit_field(word, 22, 2) != 0;
        transfer.whole_words = size == 3;
        transfer.offset = scaled ? bit_field(word, 10, 12) << size : signed_bit_field(word, 12, 9);
        transfer.indexing = scaled ? 0 : bit_field(word, 10, 2);
        bool prefetch = size == 3 && bit_field(word, 23, 1);
        transfer.count = prefetch ? 0 : 1;
    }
    transfer.count = vector ? 0 : transfer.count;
    return transfer;
}

static void decode_transfer(uint32_t word, struct instruction *instruction)
{
    struct transfer transfer = describe_transfer(word);
    unsigned base = bit_field(word, 5, 5);
    int64_t offset = transfer.indexing == INDEX_AFTER ? 0 : transfer.offset;
    for (unsigned done = 0; done < transfer.count; done++) {
        /* A pair that overwrites its base does so last. */
        unsigned index = transfer.registers[0] == base ? transfer.count - 1 - done : done;
        unsigned slot = transfer.registers[index];
        if (transfer.whole_words && slot != REGISTER_NONE) {
            instruction_add(instruction, transfer.loads ? OPERATION_LOAD : OPERATION_STORE, slot,
                            base, offset + index * WORD_SIZE);
        } else if (transfer.loads) {
            clobber(instruction, slot);
        }
    }
    if (transfer.indexing == INDEX_AFTER || transfer.indexing == INDEX_BEFORE) {
        instruction_add(instruction, OPERATION_ADD, base, base, transfer.offset);
    }
}

static bool decode(struct code *code, struct instruction *instruction)
{
    uint32_t word;
    if (!code_read_fixed(code, instruction, &word)) {
        return false;
    }
    if (code->resolves_addresses && matches(word, PAGE_ADDRESS) && bit_field(word, 0, 5) != SP) {
        int64_t pages = signed_bit_field(word, 5, 19) * 4 + bit_field(word, 29, 2);
        instruction_add(instruction, OPERATION_ADD, bit_field(word, 0, 5), REGISTER_NONE,
                        (int64_t)((instruction->address / 4096 + (uint64_t)pages) * 4096));
    } else if (matches(word, COMPUTE_IMMEDIATE) || matches(word, COMPUTE_REGISTER)) {
        decode_computation(word, instruction);
    } else if (matches(word, TRANSFER_PAIR) || matches(word, TRANSFER_SCALED) ||
               matches(word, TRANSFER_UNSCALED)) {
        decode_transfer(word, instruction);
    } else {
        decode_flow(code, word, instruction);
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
        .syscall_number = 8,
        .syscall_result = 0,
        .exit_syscall = 93,
    };
    return &set;
}

static bool is_signal_trampoline(struct memory *memory, uint64_t address)
{
    const uint64_t call_rt_sigreturn = 0xd4000001d2801168; /* mov x8, #139; svc #0 */
    uint64_t code;
    return memory_read_word(memory, address, &code) && code == call_rt_sigreturn;
}

/* struct rt_sigframe: a siginfo, then a ucontext, whose sigcontext opens with an address. */
enum {
    SIGNAL_REGISTERS = 128 + 176 + WORD_SIZE,
    SIGNAL_FRAME_SIZE = 4688,
    SIGNAL_FRAME_LIMIT = 256 * KIB, /* with the largest vector registers */
    STACK_ALIGNMENT = 16,
};

/*
 * A walk along frame records knows only a lower bound of sp. The kernel puts one more record just
 * above the signal frame, and it repeats two of the saved registers.
 */
static uint64_t find_signal_frame(struct step *step)
{
    uint64_t sp = registers_get(step->callee, SP);
    uint64_t record = registers_get(step->callee, FP);
    uint8_t pair[2 * WORD_SIZE];
    if (record - sp > SIGNAL_FRAME_LIMIT ||
        !memory_read(step->memory, record, pair, sizeof(pair))) {
        return sp;
    }
    for (uint64_t size = SIGNAL_FRAME_SIZE; size < record - sp; size += STACK_ALIGNMENT) {
        uint8_t saved[sizeof(pair)];
        if (memory_read(step->memory, record - size + SIGNAL_REGISTERS + FP * WORD_SIZE, saved,
                        sizeof(saved)) &&
            memcmp(saved, pair, sizeof(pair)) == 0) {
            return record - size;
        }
    }
    return sp;
}

static bool is_in_trampoline(const struct step *step)
{
    uint64_t pc = registers_get(step->callee, PC);
    return is_signal_trampoline(step->memory, pc) ||
           (step->interrupted && is_signal_trampoline(step->memory, pc - INSTRUCTION_SIZE));
}

/*
 * The sigcontext ends in 4 KiB of records. An extra_context record continues them past that:
 * arch/arm64/include/uapi/asm/sigcontext.h of Linux 6.1.
 */
static struct extent saved_vector_registers(struct step *step)
{
    enum { RECORDS_SIZE = 4096, RECORD_HEADER_SIZE = 8, EXTRA_MAGIC = 0x45585401 };
    if (!is_in_trampoline(step)) {
        return (struct extent){0};
    }
    struct probe probe = {.memory = step->memory};
    uint64_t start = find_signal_frame(step) + SIGNAL_FRAME_SIZE - RECORDS_SIZE;
    uint64_t size = RECORD_HEADER_SIZE;
    for (uint64_t record = start; record - start < RECORDS_SIZE && size >= RECORD_HEADER_SIZE;
         record += size) {
        if (probe_u32(&probe, record) == EXTRA_MAGIC) {
            uint64_t data = probe_word(&probe, record + RECORD_HEADER_SIZE);
            size = probe_u32(&probe, record + RECORD_HEADER_SIZE + WORD_SIZE);
            return (struct extent){start, max_u64(data + size - start, RECORDS_SIZE)};
        }
        size = probe_u32(&probe, record + sizeof(uint32_t));
    }
    return (struct extent){start, RECORDS_SIZE};
}

static enum step_result step_signal(struct step *step)
{
    if (!is_in_trampoline(step)) {
        return STEP_DECLINED;
    }
    step->signal_frame = true;
    uint64_t saved = find_signal_frame(step) + SIGNAL_REGISTERS;
    for (unsigned slot = 0; slot < REGISTER_COUNT; slot++) {
        if (!step_restore(step, slot, saved + slot * WORD_SIZE)) {
            return STEP_FAILED;
        }
    }
    return STEP_CALLER;
}

static enum step_result step_frame_pointer(struct step *step)
{
    uint64_t record = registers_get(step->callee, FP);
    uint64_t sp = registers_get(step->callee, SP);
    if (record % WORD_SIZE != 0 || record < sp) {
        return step_fail(step, END_BAD_FRAME_POINTER);
    }
    step->caller->known = 0;
    if (!step_restore(step, FP, record) || !step_restore(step, PC, record + WORD_SIZE)) {
        return STEP_FAILED;
    }
    /* GCC puts the record at the bottom of the frame, and clang at the top. */
    registers_set(step->caller, SP, record + 2 * WORD_SIZE);
    step->sp_inexact = true;
    if (analysis_chain_may_skip_caller(step)) {
        if (step->function_start && registers_has(step->callee, LINK)) {
            registers_set(step->caller, PC, step->callee->values[LINK]);
            registers_set(step->caller, FP, record);
            registers_set(step->caller, SP, sp);
        } else {
            step->skipped_frames = true;
        }
    }
    return STEP_CALLER;
}

static bool is_fiber_root(struct memory *memory, uint64_t address)
{
    static const struct pattern hint = {0xfffff01f, 0xd503201f}; /* nop or bti */
    const uint32_t clear_x0 = 0xd2800000;
    const uint32_t move_x19_to_x0 = 0xaa1303e0;
    struct probe probe = {.memory = memory};
    uint32_t before = probe_u32(&probe, address - INSTRUCTION_SIZE);
    address += matches(probe_u32(&probe, address), hint) ? INSTRUCTION_SIZE : 0;
    uint32_t first = probe_u32(&probe, address);
    uint32_t second = probe_u32(&probe, address + INSTRUCTION_SIZE);
    /* Boost.Context plants a call of _exit(0) that follows make_fcontext's own return. */
    bool is_boost = matches(before, RETURN) && first == clear_x0 && matches(second, CALL);
    /* glibc's __startcontext tests the next context, which is in x19. */
    return is_boost || (first == move_x19_to_x0 && matches(second, JUMP_ON_ZERO));
}

static uint64_t read_thread_pointer(struct cursor note)
{
    return cursor_u64(&note);
}

/* struct user_pac_mask: the mask for data pointers, then that for code. */
static uint64_t read_signature_mask(struct cursor note)
{
    cursor_u64(&note);
    return cursor_u64(&note);
}

/* After a fault, the record after the vector registers has the exception syndrome register. */
static struct signal_frame read_signal_frame(struct memory *memory, uint64_t sp)
{
    /* Linux 6.1, arch/arm64/include/uapi/asm/sigcontext.h. */
    enum { SYNDROME_RECORD = SIGNAL_REGISTERS + 280 + 528, SYNDROME_MAGIC = 0x45535201 };
    enum { INSTRUCTION_ABORT = 0x20, DATA_ABORT = 0x24 };
    struct probe probe = {memory, false};
    struct signal_frame frame = {
        .siginfo = sp, .fault_address = probe_word(&probe, sp + SIGNAL_REGISTERS - WORD_SIZE)};
    uint32_t class = bit_field(probe_u32(&probe, sp + SYNDROME_RECORD + WORD_SIZE), 26, 6);
    if (probe_u32(&probe, sp + SYNDROME_RECORD) == SYNDROME_MAGIC &&
        (class == INSTRUCTION_ABORT || class == DATA_ABORT)) {
        frame.last_fault = LAST_FAULT_PAGE;
    }
    return frame;
}

static const struct arch_faults faults = {
    .arguments = {0, 1},
    .result = 0,
    .plt_target = 17,
    .read_signal_frame = read_signal_frame,
};

static const uint8_t syscall_instruction[] = {0x01, 0x00, 0x00, 0xd4}; /* svc #0 */

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .encoding = {.word_size = WORD_SIZE},
    .elf_machine = EM_AARCH64,
    .register_count = REGISTER_COUNT,
    .register_names = register_names,
    .pc = PC,
    .sp = SP,
    .fp = FP,
    .link = LINK,
    .float_registers = {DWARF_V0, VECTOR_COUNT, 0, DWARF_V8, SAVED_VECTOR_COUNT,
                        slot_with_saved_vectors},
    .callee_saved = REGISTER_BIT(LINK) - REGISTER_BIT(19),
    .exception_data = REGISTER_BIT(4) - REGISTER_BIT(0),
    .red_zone = 128, /* on macOS; Linux has none */
    .slot_of_dwarf = slot_of_dwarf,
    .linux_registers = {.word_count = 34,
                        .word_of_slot = word_of_slot,
                        .thread_pointer = REGISTER_NONE,
                        .syscall_number = REGISTER_NONE,
                        .syscall_result = 0,
                        .syscall_arguments = {0, 1, 2, 3, 4, 5}},
    .linux_calls = {{syscall_instruction, sizeof(syscall_instruction)},
                    .number_word = 8,
                    .number_note = NT_ARM_SYSTEM_CALL},
    .perf_register_of_slot = word_of_slot,
    .syscalls = syscalls,
    .thread_pointer_note = {NT_ARM_TLS, read_thread_pointer},
    .signature_mask_note = {NT_ARM_PAC_MASK, read_signature_mask},
    .minidump_context = {8, word_of_slot},
    .stubs = &stubs_aarch64,
    .faults = &faults,
    .step_signal = step_signal,
    .saved_vector_registers = saved_vector_registers,
    .instruction_set = instruction_set,
    .step_frame_pointer = step_frame_pointer,
    .follows_call = follows_call,
    .is_fiber_root = is_fiber_root,
    .strip_return_address = strip_return_address,
};
