/* AArch64. Slots are the DWARF numbers: x0 to x30, sp, then pc. */
#include "arch/arch.h"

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

/* Linux gives a process addresses above 48 bits only if it asks for them one by one. */
static uint64_t strip_return_address(uint64_t address, uint64_t mask)
{
    return address & ~(mask ? mask : UINT64_MAX << 48);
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
    bool direct = (word & 0xfc000000) == 0x94000000;
    bool indirect = (word & 0xfefff000) == 0xd63f0000;
    return direct || indirect ? VERDICT_YES : VERDICT_NO;
}

static bool is_signal_trampoline(struct memory *memory, uint64_t address)
{
    const uint64_t call_rt_sigreturn = 0xd4000001d2801168; /* mov x8, #139; svc #0 */
    uint64_t code;
    return memory_read_word(memory, address, &code) && code == call_rt_sigreturn;
}

static enum step_result step_signal(struct step *step)
{
    /* struct rt_sigframe: a siginfo, then a ucontext, whose sigcontext opens with an address. */
    enum { SIGINFO_SIZE = 128, MCONTEXT = 176, REGISTERS = SIGINFO_SIZE + MCONTEXT + WORD_SIZE };
    uint64_t pc = registers_get(step->callee, PC);
    if (!is_signal_trampoline(step->memory, pc) &&
        !(step->interrupted && is_signal_trampoline(step->memory, pc - INSTRUCTION_SIZE))) {
        return STEP_DECLINED;
    }
    step->signal_frame = true;
    if (!registers_has(step->callee, SP)) {
        return step_fail(step, END_MISSING_REGISTER);
    }
    uint64_t saved = registers_get(step->callee, SP) + REGISTERS;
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
    if (!registers_has(step->callee, FP)) {
        return step_fail(step, END_MISSING_REGISTER);
    }
    if (record % WORD_SIZE != 0 || record < registers_get(step->callee, SP)) {
        return step_fail(step, END_BAD_FRAME_POINTER);
    }
    uint64_t address;
    step->caller->known = 0;
    if (!step_restore(step, FP, record) || !step_read_word(step, record + WORD_SIZE, &address)) {
        return STEP_FAILED;
    }
    registers_set(step->caller, PC, strip_return_address(address, step->pointer_signature_mask));
    registers_set(step->caller, SP, record + 2 * WORD_SIZE);
    return STEP_CALLER;
}

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .encoding = {.word_size = WORD_SIZE},
    .elf_machine = 183,
    .register_count = REGISTER_COUNT,
    .register_names = register_names,
    .pc = PC,
    .sp = SP,
    .fp = FP,
    .link = LINK,
    .callee_saved = REGISTER_BIT(LINK) - REGISTER_BIT(19),
    .red_zone = 128, /* on macOS; Linux has none */
    .slot_of_dwarf = slot_of_dwarf,
    .linux_registers = {.word_count = 34,
                        .word_of_slot = word_of_slot,
                        .thread_pointer = REGISTER_NONE,
                        .syscall_number = REGISTER_NONE,
                        .syscall_result = 0,
                        .syscall_arguments = {0, 1, 2, 3, 4, 5}},
    .syscalls = syscalls,
    .step_signal = step_signal,
    .step_frame_pointer = step_frame_pointer,
    .follows_call = follows_call,
    .strip_return_address = strip_return_address,
};
