/* i386. Slots are the DWARF numbers. */
#include "arch/stubs.h"
#include "arch/x86/faults.h"
#include "arch/x86/frames.h"
#include "arch/x86/instructions.h"

#include <elf.h>

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP, REGISTER_COUNT };
enum { WORD_SIZE = 4 };

static const char *const register_names[REGISTER_COUNT] = {
    "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip",
};

/* Where each slot is in struct user_regs_struct, and in struct sigcontext. */
static const uint8_t word_of_slot[REGISTER_COUNT] = {6, 1, 2, 0, 15, 5, 3, 4, 12};
static const uint8_t signal_word_of_slot[REGISTER_COUNT] = {11, 10, 9, 8, 7, 6, 5, 4, 14};

static const struct syscall_name syscalls[] = {
    {0, "restart_syscall"},
    {1, "exit"},
    {3, "read"},
    {4, "write"},
    {5, "open"},
    {6, "close"},
    {7, "waitpid"},
    {11, "execve"},
    {29, "pause"},
    {36, "sync"},
    {54, "ioctl"},
    {55, "fcntl"},
    {72, "sigsuspend"},
    {82, "select"},
    {102, "socketcall"},
    {114, "wait4"},
    {117, "ipc"},
    {118, "fsync"},
    {120, "clone"},
    {142, "_newselect"},
    {143, "flock"},
    {144, "msync"},
    {145, "readv"},
    {146, "writev"},
    {148, "fdatasync"},
    {158, "sched_yield"},
    {162, "nanosleep"},
    {168, "poll"},
    {177, "rt_sigtimedwait"},
    {179, "rt_sigsuspend"},
    {180, "pread64"},
    {181, "pwrite64"},
    {187, "sendfile"},
    {190, "vfork"},
    {221, "fcntl64"},
    {239, "sendfile64"},
    {240, "futex"},
    {247, "io_getevents"},
    {252, "exit_group"},
    {256, "epoll_wait"},
    {267, "clock_nanosleep"},
    {279, "mq_timedsend"},
    {280, "mq_timedreceive"},
    {284, "waitid"},
    {295, "openat"},
    {308, "pselect6"},
    {309, "ppoll"},
    {313, "splice"},
    {315, "tee"},
    {316, "vmsplice"},
    {319, "epoll_pwait"},
    {333, "preadv"},
    {334, "pwritev"},
    {337, "recvmmsg"},
    {344, "syncfs"},
    {345, "sendmmsg"},
    {355, "getrandom"},
    {362, "connect"},
    {364, "accept4"},
    {369, "sendto"},
    {370, "sendmsg"},
    {371, "recvfrom"},
    {372, "recvmsg"},
    {377, "copy_file_range"},
    {378, "preadv2"},
    {379, "pwritev2"},
    {385, "io_pgetevents"},
    {400, "msgsnd"},
    {401, "msgrcv"},
    {407, "clock_nanosleep_time64"},
    {413, "pselect6_time64"},
    {414, "ppoll_time64"},
    {416, "io_pgetevents_time64"},
    {417, "recvmmsg_time64"},
    {418, "mq_timedsend_time64"},
    {419, "mq_timedreceive_time64"},
    {420, "semtimedop_time64"},
    {421, "rt_sigtimedwait_time64"},
    {422, "futex_time64"},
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

/* An instruction of a trampoline, the code from there on, and how far above sp the context is. */
struct trampoline_point {
    uint8_t code[8];
    uint8_t size, pc_offset;
    uint8_t context_offset;
};

/* A handler without SA_SIGINFO returns to `pop %eax; mov $119, %eax; int $0x80`. */
#define SIGRETURN {0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80}, 8
/* One with it returns to `mov $173, %eax; int $0x80`. */
#define RT_SIGRETURN {0xb8, 173, 0, 0, 0, 0xcd, 0x80}, 7

/* Three arguments, a siginfo, and what comes first in a ucontext. */
enum { RT_CONTEXT = 3 * WORD_SIZE + 128 + 5 * WORD_SIZE };

static const struct trampoline_point trampoline_points[] = {
    {SIGRETURN, 0, WORD_SIZE},
    {SIGRETURN, 1, 0},
    {SIGRETURN, 6, 0},
    {RT_SIGRETURN, 0, RT_CONTEXT},
    {RT_SIGRETURN, 5, RT_CONTEXT},
};

static bool is_at(const struct step *step, const struct trampoline_point *point)
{
    return (point->pc_offset == 0 || step->interrupted) &&
           memory_equals(step->memory, registers_get(step->callee, EIP) - point->pc_offset,
                         point->code, point->size);
}

/* The address of the sigcontext, or zero if pc is in no trampoline. */
static uint64_t find_signal_context(const struct step *step)
{
    for (size_t index = 0; index < COUNT_OF(trampoline_points); index++) {
        if (is_at(step, &trampoline_points[index])) {
            return registers_get(step->callee, ESP) + trampoline_points[index].context_offset;
        }
    }
    return 0;
}

static enum step_result step_signal(struct step *step)
{
    uint64_t context = find_signal_context(step);
    if (!context) {
        return STEP_DECLINED;
    }
    step->signal_frame = true;
    for (unsigned slot = 0; slot < REGISTER_COUNT; slot++) {
        if (!step_restore(step, slot, context + signal_word_of_slot[slot] * WORD_SIZE)) {
            return STEP_FAILED;
        }
    }
    return STEP_CALLER;
}

/* struct sigcontext_32, in arch/x86/include/uapi/asm/sigcontext.h of Linux 6.1. */
static struct extent saved_vector_registers(struct step *step)
{
    enum { SIGCONTEXT_FPSTATE = 19 * WORD_SIZE, FSAVE_SIZE = 112 };
    uint64_t context = find_signal_context(step);
    return context
               ? x86_saved_vector_registers(step->memory, context + SIGCONTEXT_FPSTATE, FSAVE_SIZE)
               : (struct extent){0};
}

/* An array of struct user_desc. The C library takes the first free one for its thread pointer. */
static uint64_t read_thread_pointer(struct cursor note)
{
    enum { USER_DESCRIPTOR_SIZE = 16 };
    uint64_t base = 0;
    while (base == 0 && cursor_more(&note)) {
        struct cursor descriptor = cursor_slice(&note, USER_DESCRIPTOR_SIZE);
        cursor_u32(&descriptor); /* entry_number */
        base = cursor_u32(&descriptor);
    }
    return base;
}

static const struct arch_faults faults = {
    .arguments = {REGISTER_NONE, REGISTER_NONE},
    .result = EAX,
    .plt_target = REGISTER_NONE,
    .read_signal_frame = x86_read_signal_frame,
    .decode = x86_decode_fault,
};

/* The vDSO's faster ways into the kernel also return to just after an `int $0x80`. */
static const uint8_t syscall_instruction[] = {0xcd, 0x80};
static const uint8_t perf_register_of_slot[REGISTER_COUNT] = {0, 2, 3, 1, 7, 6, 4, 5, 8};

const struct arch arch_i386 = {
    .name = "i386",
    .encoding = {.word_size = WORD_SIZE},
    .elf_machine = EM_386,
    .register_count = REGISTER_COUNT,
    .register_names = register_names,
    .pc = EIP,
    .sp = ESP,
    .fp = EBP,
    .link = REGISTER_NONE,
    .callee_saved = REGISTER_BIT(EBX) | REGISTER_BIT(EBP) | REGISTER_BIT(ESI) | REGISTER_BIT(EDI),
    .exception_data = REGISTER_BIT(EAX) | REGISTER_BIT(EDX),
    .slot_of_dwarf = slot_of_dwarf,
    .linux_registers = {.word_count = 17,
                        .word_of_slot = word_of_slot,
                        .thread_pointer = REGISTER_NONE,
                        .syscall_number = 11,
                        .syscall_result = 6,
                        .syscall_arguments = {0, 1, 2, 3, 4, 5}},
    .linux_calls = {{syscall_instruction, sizeof(syscall_instruction)}, .number_word = 6},
    .perf_register_of_slot = perf_register_of_slot,
    .syscalls = syscalls,
    .thread_pointer_note = {NT_386_TLS, read_thread_pointer},
    .stubs = &stubs_i386,
    .faults = &faults,
    .step_signal = step_signal,
    .saved_vector_registers = saved_vector_registers,
    .instruction_set = x86_instruction_set_32,
    .step_frame_pointer = x86_step_frame_pointer,
    .follows_call = x86_follows_call,
    .is_fiber_root = x86_is_fiber_root,
};
