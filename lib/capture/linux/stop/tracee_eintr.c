/* Has a call that a stop made fail be made again. */
#include "capture/linux/stop/calls.h"
#include "capture/linux/stop/register_block.h"
#include "capture/linux/stop/tracee.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>

enum { KERNEL_RESTART_UNLESS_HANDLED = 514 }; /* ERESTARTNOHAND */

/* x86 decides about restarting after the stop, so the result register can still ask for it. */
static bool ask_kernel_to_restart(const struct arch *arch, struct register_block *block)
{
    struct thread thread = {0};
    if (!thread_set_linux_registers(&thread, arch, block->bytes) ||
        !call_can_repeat(thread.syscall, thread.syscall_arguments)) {
        return false;
    }
    register_block_set_word(block, arch, arch->linux_registers.syscall_result,
                            (uint64_t)-KERNEL_RESTART_UNLESS_HANDLED);
    return true;
}

/* AArch64's encodings. */
enum {
    FIXED_INSTRUCTION_SIZE = 4,
    MOVE_REGISTER = 0x2a0003e0,
    MOVE_REGISTER_MASK = 0x7fe0ffe0,
    MOVE_CONSTANT = 0x52800000,
    MOVE_CONSTANT_MASK = 0x7f800000,
    WIDTH_BIT = 31,
    SOURCE_SHIFT = 16,
    REGISTER_FIELD = 31,
};

/*
 * The result has overwritten a call's first argument, but a C library mostly has it in a
 * callee-saved register too: just before `svc` comes `mov x0, that`, and then only moves to x1 to
 * x8.
 */
static bool find_first_argument(pid_t tid, const struct registers *registers, uint64_t call,
                                uint64_t *argument)
{
    enum { MOVE_LIMIT = 8, LAST_ARGUMENT = 8, FIRST_SAVED = 19, LAST_SAVED = 28 };
    for (unsigned back = 1; back <= MOVE_LIMIT; back++) {
        uint64_t code = 0;
        tracee_request(PTRACE_PEEKTEXT, tid, call - back * FIXED_INSTRUCTION_SIZE,
                       (uintptr_t)&code);
        bool moves_register = (code & MOVE_REGISTER_MASK) == MOVE_REGISTER;
        bool moves_constant = (code & MOVE_CONSTANT_MASK) == MOVE_CONSTANT;
        bool whole = code >> WIDTH_BIT & 1;
        unsigned destination = code & REGISTER_FIELD;
        unsigned source = (code >> SOURCE_SHIFT) & REGISTER_FIELD;
        if (!(moves_register || moves_constant) || destination > LAST_ARGUMENT) {
            break;
        }
        if (destination == 0) {
            *argument = registers_get(registers, source);
            return moves_register && whole && source >= FIRST_SAVED && source <= LAST_SAVED;
        }
    }
    return false;
}

/* For a thread that entered its call after /proc was read: what /proc would have shown. */
static bool reconstruct_call(pid_t tid, const struct arch *arch, const struct thread *thread,
                             struct proc_call *call)
{
    enum { NUMBER_REGISTER = 8 };
    const uint32_t system_call = 0xd4000001;
    const struct registers *registers = &thread->registers;
    uint64_t address = registers->values[arch->pc] - FIXED_INSTRUCTION_SIZE;
    uint64_t code = 0;
    call->number = (int64_t)registers->values[NUMBER_REGISTER];
    memcpy(call->arguments, registers->values, sizeof(call->arguments));
    return tracee_request(PTRACE_PEEKTEXT, tid, address, (uintptr_t)&code) &&
           (uint32_t)code == system_call &&
           find_first_argument(tid, registers, address, &call->arguments[0]);
}

/* AArch64 decides before the stop: do what it would have done. */
static bool step_back_to_call(pid_t tid, const struct arch *arch, struct register_block *block,
                              const struct proc_call *seen)
{
    struct thread thread = {0};
    struct proc_call call;
    if (!thread_set_linux_registers(&thread, arch, block->bytes)) {
        return false;
    }
    uint64_t pc = thread.registers.values[arch->pc];
    if (!reconstruct_call(tid, arch, &thread, &call)) {
        if (!seen || !seen->blocked || pc != seen->pc ||
            thread.registers.values[arch->sp] != seen->sp) {
            return false;
        }
        call = *seen;
    }
    if (!call_can_repeat(arch_syscall_name(arch, (uint64_t)call.number), call.arguments)) {
        return false;
    }
    const struct linux_registers *layout = &arch->linux_registers;
    register_block_set_word(block, arch, layout->word_of_slot[arch->pc],
                            pc - FIXED_INSTRUCTION_SIZE);
    register_block_set_word(block, arch, layout->syscall_result, call.arguments[0]);
    return true;
}

bool tracee_undo_eintr(pid_t tid, const struct arch *arch, const struct proc_call *seen)
{
    struct register_block block;
    unsigned result_word = arch->linux_registers.syscall_result;
    if (result_word == REGISTER_NONE || !register_block_read(&block, tid, arch) ||
        (int32_t)arch_linux_word(arch, block.bytes, result_word) != -EINTR) {
        return false;
    }
    bool changed = arch->elf_machine == EM_AARCH64 ? step_back_to_call(tid, arch, &block, seen)
                                                   : ask_kernel_to_restart(arch, &block);
    return changed && register_block_write(&block, tid);
}
