#include "capture/linux/stop/stopped_call.h"

#include "capture/linux/proc.h"
#include "capture/linux/stop/descriptor.h"
#include "capture/linux/stop/tracee.h"

#include <errno.h>
#include <signal.h>

/* The largest signal frame without scalable vectors, and room to spare. */
enum { SIGNAL_FRAME_REACH = 16 * KIB, LONGEST_INSTRUCTION = 4 };

static uint64_t slot_value(const struct arch *arch, const struct register_block *block,
                           unsigned slot)
{
    return arch_linux_word(arch, block->bytes, arch->linux_registers.word_of_slot[slot]);
}

int64_t stopped_call_result(const struct arch *arch, const struct register_block *block)
{
    uint64_t word = arch_linux_word(arch, block->bytes, arch->linux_registers.syscall_result);
    return arch->encoding.word_size == sizeof(int32_t) ? (int32_t)word : (int64_t)word;
}

/* This also rules out a 64-bit program's 32-bit calls, whose numbers differ. */
static bool follows_call_instruction(pid_t tid, const struct arch *arch, uint64_t pc)
{
    struct bytes wanted = arch->linux_calls.instruction;
    uint8_t code[LONGEST_INSTRUCTION];
    return tracee_read(tid, pc - wanted.size, code, wanted.size) == wanted.size &&
           bytes_equal(wanted, (struct bytes){code, wanted.size});
}

/* A signal frame lies below sp, and has sp and pc side by side. */
static bool has_signal_frame(pid_t tid, uint64_t sp, uint64_t pc)
{
    const uint64_t saved[] = {sp, pc};
    uint8_t stack[SIGNAL_FRAME_REACH];
    for (size_t size = sizeof(stack); size > 0; size -= MEMORY_PAGE_SIZE) {
        if (tracee_read(tid, sp - size, stack, size) == size) {
            return memmem(stack, size, saved, sizeof(saved)) != NULL;
        }
    }
    return false;
}

/* Go's handlers run all the time, and leave their frames on another stack. */
static bool is_preempted_by_signals(pid_t tid)
{
    char status[PROC_TEXT_SIZE];
    return !proc_read_text(tid, "status", status) ||
           (proc_status_number(status, "SigCgt", 16) & proc_signal_bit(SIGURG));
}

static bool fits_descriptor(pid_t tid, const struct system_call *call)
{
    return call_kind_of(call->name)->timeout != CALL_TIMEOUT_MILLISECONDS ||
           descriptor_describe(tid, call->arguments[0], false).kind == DESCRIPTOR_EPOLL;
}

/*
 * On AArch64 the result overwrites the first argument, and the kernel marks the thread as in no
 * call before it stops. It still has the argument, as orig_x0, and /proc shows that while the
 * thread has a call number: see do_signal and syscall_get_arguments in arch/arm64 of Linux 6.1.
 * Later 6.1 releases copy x0 over it when the number is set, so a value equal to x0 proves nothing.
 * Any other is that of the thread's last call, which after a signal handler is rt_sigreturn.
 */
static bool recover_first_argument(pid_t tid, const struct arch *arch,
                                   const struct register_block *block, struct system_call *call)
{
    unsigned note = arch->linux_calls.number_note;
    uint64_t sp = slot_value(arch, block, arch->sp);
    int32_t before;
    int32_t number = (int32_t)call->number;
    if (has_signal_frame(tid, sp, slot_value(arch, block, arch->pc)) ||
        is_preempted_by_signals(tid) || !register_set_read(tid, note, &before, sizeof(before)) ||
        !register_set_write(tid, note, &number, sizeof(number))) {
        return false;
    }
    struct proc_call shown = {0};
    bool is_shown = proc_read_call(tid, &shown) && shown.number == number && shown.sp == sp;
    register_set_write(tid, note, &before, sizeof(before));
    call->arguments[0] = shown.arguments[0];
    return is_shown && shown.arguments[0] != slot_value(arch, block, 0) &&
           fits_descriptor(tid, call);
}

/*
 * glibc 2.36, in a program with threads, also has the argument in a callee-saved register: just
 * before `svc` comes `mov x0, that`, and then only moves to x1 to x8.
 */
static bool find_saved_argument(pid_t tid, const struct arch *arch,
                                const struct register_block *block, struct system_call *call)
{
    enum { MOVE_LIMIT = 8, LAST_ARGUMENT = 8, FIRST_SAVED = 19, LAST_SAVED = 28 };
    enum { MOVE_REGISTER = 0x2a0003e0, MOVE_REGISTER_MASK = 0x7fe0ffe0 };
    enum { MOVE_CONSTANT = 0x52800000, MOVE_CONSTANT_MASK = 0x7f800000 };
    enum { WIDTH_BIT = 31, SOURCE_SHIFT = 16, REGISTER_FIELD = 31 };
    uint32_t code[MOVE_LIMIT];
    uint64_t start = slot_value(arch, block, arch->pc) - sizeof(*code) - sizeof(code);
    if (tracee_read(tid, start, code, sizeof(code)) != sizeof(code)) {
        return false;
    }
    for (size_t index = MOVE_LIMIT; index-- > 0;) {
        bool moves_register = (code[index] & MOVE_REGISTER_MASK) == MOVE_REGISTER;
        bool moves_constant = (code[index] & MOVE_CONSTANT_MASK) == MOVE_CONSTANT;
        unsigned destination = code[index] & REGISTER_FIELD;
        unsigned source = (code[index] >> SOURCE_SHIFT) & REGISTER_FIELD;
        if (!(moves_register || moves_constant) || destination > LAST_ARGUMENT) {
            return false;
        }
        if (destination == 0) {
            call->arguments[0] = slot_value(arch, block, source);
            return moves_register && code[index] >> WIDTH_BIT && source >= FIRST_SAVED &&
                   source <= LAST_SAVED;
        }
    }
    return false;
}

bool stopped_call_read(pid_t tid, const struct arch *arch, const struct register_block *block,
                       struct system_call *call)
{
    const struct linux_registers *layout = &arch->linux_registers;
    int64_t result = stopped_call_result(arch, block);
    if (arch->linux_calls.instruction.size == 0 || (result <= 0 && result != -EINTR)) {
        return false;
    }
    bool is_forgotten = stop_loses_argument(arch);
    call->number = arch_linux_word(
        arch, block->bytes, is_forgotten ? arch->linux_calls.number_word : layout->syscall_number);
    call->name = arch_syscall_name(arch, call->number);
    for (size_t index = 0; index < SYSCALL_ARGUMENT_COUNT; index++) {
        call->arguments[index] =
            arch_linux_word(arch, block->bytes, layout->syscall_arguments[index]);
    }
    enum stop_effect effect = call_kind_of(call->name)->effect;
    return (effect == STOP_FAILS || effect == STOP_CUTS) &&
           follows_call_instruction(tid, arch, slot_value(arch, block, arch->pc)) &&
           (!is_forgotten || find_saved_argument(tid, arch, block, call) ||
            recover_first_argument(tid, arch, block, call));
}

void stopped_call_rewind(const struct arch *arch, struct register_block *block,
                         const struct system_call *call)
{
    const struct linux_registers *layout = &arch->linux_registers;
    register_block_set_word(block, arch, layout->word_of_slot[arch->pc],
                            slot_value(arch, block, arch->pc) - arch->linux_calls.instruction.size);
    register_block_set_word(block, arch, arch->linux_calls.number_word, call->number);
    for (size_t index = 0; index < SYSCALL_ARGUMENT_COUNT; index++) {
        register_block_set_word(block, arch, layout->syscall_arguments[index],
                                call->arguments[index]);
    }
}
