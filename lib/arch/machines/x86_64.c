/* x86-64. Slots are the DWARF register numbers. */
#include "arch/stubs.h"
#include "arch/x86/faults.h"
#include "arch/x86/frames.h"
#include "arch/x86/instructions.h"

#include <elf.h>

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP,
    SLOT_COUNT
};

static const char *const register_names[SLOT_COUNT] = {
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip",
};

/* The words of the kernel's user_regs_struct. */
enum {
    USER_R15,
    USER_R14,
    USER_R13,
    USER_R12,
    USER_RBP,
    USER_RBX,
    USER_R11,
    USER_R10,
    USER_R9,
    USER_R8,
    USER_RAX,
    USER_RCX,
    USER_RDX,
    USER_RSI,
    USER_RDI,
    USER_ORIG_RAX,
    USER_RIP,
    USER_RSP = 19,
    USER_FS_BASE = 21,
    USER_WORD_COUNT = 27,
};

static const uint8_t user_word_of_slot[SLOT_COUNT] = {
    USER_RAX, USER_RDX, USER_RCX, USER_RBX, USER_RSI, USER_RDI, USER_RBP, USER_RSP, USER_R8,
    USER_R9,  USER_R10, USER_R11, USER_R12, USER_R13, USER_R14, USER_R15, USER_RIP,
};

static const struct syscall_name syscalls[] = {
    {0, "read"},
    {1, "write"},
    {2, "open"},
    {3, "close"},
    {4, "stat"},
    {5, "fstat"},
    {6, "lstat"},
    {7, "poll"},
    {9, "mmap"},
    {10, "mprotect"},
    {11, "munmap"},
    {16, "ioctl"},
    {17, "pread64"},
    {18, "pwrite64"},
    {19, "readv"},
    {20, "writev"},
    {21, "access"},
    {23, "select"},
    {24, "sched_yield"},
    {26, "msync"},
    {28, "madvise"},
    {34, "pause"},
    {35, "nanosleep"},
    {40, "sendfile"},
    {42, "connect"},
    {43, "accept"},
    {44, "sendto"},
    {45, "recvfrom"},
    {46, "sendmsg"},
    {47, "recvmsg"},
    {56, "clone"},
    {57, "fork"},
    {58, "vfork"},
    {59, "execve"},
    {60, "exit"},
    {61, "wait4"},
    {62, "kill"},
    {65, "semop"},
    {69, "msgsnd"},
    {70, "msgrcv"},
    {72, "fcntl"},
    {73, "flock"},
    {74, "fsync"},
    {75, "fdatasync"},
    {76, "truncate"},
    {77, "ftruncate"},
    {82, "rename"},
    {87, "unlink"},
    {101, "ptrace"},
    {128, "rt_sigtimedwait"},
    {130, "rt_sigsuspend"},
    {162, "sync"},
    {165, "mount"},
    {166, "umount2"},
    {202, "futex"},
    {208, "io_getevents"},
    {209, "io_submit"},
    {217, "getdents64"},
    {219, "restart_syscall"},
    {220, "semtimedop"},
    {230, "clock_nanosleep"},
    {231, "exit_group"},
    {232, "epoll_wait"},
    {234, "tgkill"},
    {242, "mq_timedsend"},
    {243, "mq_timedreceive"},
    {247, "waitid"},
    {257, "openat"},
    {262, "newfstatat"},
    {263, "unlinkat"},
    {264, "renameat"},
    {270, "pselect6"},
    {271, "ppoll"},
    {275, "splice"},
    {276, "tee"},
    {277, "sync_file_range"},
    {278, "vmsplice"},
    {281, "epoll_pwait"},
    {285, "fallocate"},
    {288, "accept4"},
    {295, "preadv"},
    {296, "pwritev"},
    {299, "recvmmsg"},
    {306, "syncfs"},
    {307, "sendmmsg"},
    {318, "getrandom"},
    {326, "copy_file_range"},
    {327, "preadv2"},
    {328, "pwritev2"},
    {332, "statx"},
    {333, "io_pgetevents"},
    {426, "io_uring_enter"},
    {435, "clone3"},
    {437, "openat2"},
    {441, "epoll_pwait2"},
    {449, "futex_waitv"},
    {0, NULL},
};

static uint8_t slot_of_dwarf(uint64_t number)
{
    return number < SLOT_COUNT ? (uint8_t)number : REGISTER_NONE;
}

static bool is_in_trampoline(struct step *step)
{
    /* mov $__NR_rt_sigreturn, %rax; syscall */
    static const uint8_t trampoline[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
    enum { MOVE_SIZE = 7 };
    uint64_t pc = registers_get(step->callee, RIP);
    return memory_equals(step->memory, pc, trampoline, sizeof(trampoline)) ||
           (step->interrupted &&
            memory_equals(step->memory, pc - MOVE_SIZE, trampoline, sizeof(trampoline)));
}

/* sp points at a ucontext: arch/x86/include/uapi/asm/sigcontext.h of Linux 6.1. */
enum { SIGCONTEXT_OFFSET = 40, SIGCONTEXT_FPSTATE = 184 };

static struct extent saved_vector_registers(struct step *step)
{
    uint64_t context = registers_get(step->callee, RSP) + SIGCONTEXT_OFFSET;
    return is_in_trampoline(step)
               ? x86_saved_vector_registers(step->memory, context + SIGCONTEXT_FPSTATE, 0)
               : (struct extent){0};
}

static enum step_result step_signal(struct step *step)
{
    /* The sigcontext starts with these. */
    static const uint8_t saved[SLOT_COUNT] = {R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
                                              RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP};
    if (!is_in_trampoline(step)) {
        return STEP_DECLINED;
    }
    uint64_t context = registers_get(step->callee, RSP) + SIGCONTEXT_OFFSET;
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        if (!step_restore(step, saved[i], context + i * sizeof(uint64_t))) {
            return STEP_FAILED;
        }
    }
    step->signal_frame = true;
    return STEP_CALLER;
}

static const uint8_t slot_of_minidump_word[SLOT_COUNT] = {
    RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, RIP,
};

static const struct arch_faults faults = {
    .arguments = {RDI, RSI},
    .result = RAX,
    .plt_target = REGISTER_NONE,
    .read_signal_frame = x86_read_signal_frame,
    .decode = x86_decode_fault,
};

static const uint8_t syscall_instruction[] = {0x0f, 0x05};
static const uint8_t perf_register_of_slot[SLOT_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                          17, 18, 19, 20, 21, 22, 23, 8};

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .encoding = {.word_size = 8},
    .elf_machine = EM_X86_64,
    .register_count = SLOT_COUNT,
    .register_names = register_names,
    .pc = RIP,
    .sp = RSP,
    .fp = RBP,
    .link = REGISTER_NONE,
    /* xmm0 to xmm15: xmm_space in user_fpregs_struct of <sys/user.h>. */
    .float_registers = {.first = 17, .count = 16, .offset = 160},
    .callee_saved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(R12) | REGISTER_BIT(R13) |
                    REGISTER_BIT(R14) | REGISTER_BIT(R15),
    .exception_data = REGISTER_BIT(RAX) | REGISTER_BIT(RDX),
    .red_zone = 128,
    .slot_of_dwarf = slot_of_dwarf,
    .linux_registers =
        {
            .word_count = USER_WORD_COUNT,
            .word_of_slot = user_word_of_slot,
            .thread_pointer = USER_FS_BASE,
            .syscall_number = USER_ORIG_RAX,
            .syscall_result = USER_RAX,
            .syscall_arguments = {USER_RDI, USER_RSI, USER_RDX, USER_R10, USER_R8, USER_R9},
        },
    .linux_calls = {{syscall_instruction, sizeof(syscall_instruction)}, .number_word = USER_RAX},
    .perf_register_of_slot = perf_register_of_slot,
    .syscalls = syscalls,
    .minidump_context = {120, slot_of_minidump_word},
    .stubs = &stubs_x86_64,
    .faults = &faults,
    .far_branch = {.opcode = {0x0f, 0x80}, .mask = {0xff, 0xf0}, .distance_size = 4},
    .step_signal = step_signal,
    .saved_vector_registers = saved_vector_registers,
    .instruction_set = x86_instruction_set_64,
    .step_frame_pointer = x86_step_frame_pointer,
    .follows_call = x86_follows_call,
    .is_fiber_root = x86_is_fiber_root,
};
