#include "tracee.h"

#include "calls.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KERNEL_RESTART_UNLESS_HANDLED = 514, /* ERESTARTNOHAND */
    REGISTER_BLOCK_WORDS = 64,
    EVENT_SHIFT = 8,
    FIXED_INSTRUCTION_SIZE = 4,
};

struct register_block {
    uint64_t storage[REGISTER_BLOCK_WORDS];
    struct bytes bytes;
};

bool tracee_request(int operation, pid_t tid, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, (long)operation, (long)tid, address, data) == 0;
}

/* Returns the size that was moved; zero on failure. */
static size_t move_register_set(int operation, pid_t tid, unsigned note, void *data, size_t size)
{
    struct iovec piece = {data, size};
    return tracee_request(operation, tid, note, (uintptr_t)&piece) ? piece.iov_len : 0;
}

bool tracee_seize(pid_t tid)
{
    return tracee_request(PTRACE_SEIZE, tid, 0, 0);
}

bool tracee_interrupt(pid_t tid)
{
    return tracee_request(PTRACE_INTERRUPT, tid, 0, 0);
}

enum tracee_state tracee_poll(pid_t tid, struct tracee_stop *stop)
{
    siginfo_t info = {0};
    if (tracee_request(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)&info)) {
        bool event = info.si_code >> EVENT_SHIFT == PTRACE_EVENT_STOP;
        *stop = (struct tracee_stop){
            .signal = event ? 0 : info.si_signo,
            .job_control = event && info.si_signo != SIGTRAP,
        };
        return TRACEE_STOPPED;
    }
    if (waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
        return TRACEE_GONE;
    }
    return info.si_pid == 0 || info.si_code == CLD_TRAPPED ? TRACEE_RUNNING : TRACEE_GONE;
}

void tracee_release(pid_t tid, struct tracee_stop stop)
{
    tracee_request(PTRACE_DETACH, tid, 0, (uintptr_t)stop.signal);
}

const struct arch *tracee_arch(pid_t tid)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/exe", tid);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    Elf32_Ehdr header; /* both classes begin alike */
    if (file < 0 || read(file, &header, sizeof(header)) != sizeof(header)) {
        return NULL;
    }
    struct encoding encoding = {
        .word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
        .big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB,
    };
    errno = ENOEXEC;
    return arch_by_elf(header.e_machine, encoding);
}

static bool read_block(pid_t tid, const struct arch *arch, struct register_block *block)
{
    size_t size = move_register_set(PTRACE_GETREGSET, tid, NT_PRSTATUS, block->storage,
                                    sizeof(block->storage));
    block->bytes = (struct bytes){(const uint8_t *)block->storage, size};
    return size == (size_t)arch->linux_registers.word_count * arch->encoding.word_size;
}

static bool write_block(pid_t tid, struct register_block *block)
{
    return move_register_set(PTRACE_SETREGSET, tid, NT_PRSTATUS, block->storage,
                             block->bytes.size) > 0;
}

static void set_word(const struct arch *arch, struct register_block *block, unsigned index,
                     uint64_t value)
{
    uint32_t narrow = (uint32_t)value;
    size_t size = arch->encoding.word_size;
    memcpy((char *)block->storage + index * size, size == 8 ? (void *)&value : &narrow, size);
}

bool tracee_read_registers(pid_t tid, const struct arch *arch, struct thread *thread)
{
    struct register_block block;
    if (!read_block(tid, arch, &block) || !thread_set_linux_registers(thread, arch, block.bytes)) {
        return false;
    }
    if (arch->elf_machine == EM_AARCH64) {
        move_register_set(PTRACE_GETREGSET, tid, NT_ARM_TLS, &thread->thread_pointer,
                          sizeof(thread->thread_pointer));
        int32_t number = PROC_NO_CALL;
        move_register_set(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
        thread->syscall = number < 0 ? NULL : arch_syscall_name(arch, (uint64_t)number);
    }
    return true;
}

uint64_t tracee_signature_mask(pid_t tid)
{
    struct {
        uint64_t data, instructions;
    } masks = {0};
    move_register_set(PTRACE_GETREGSET, tid, NT_ARM_PAC_MASK, &masks, sizeof(masks));
    return masks.instructions;
}

/* x86 decides about restarting after the stop, so the result register can still ask for it. */
static bool ask_kernel_to_restart(const struct arch *arch, struct register_block *block)
{
    struct thread thread = {0};
    if (!thread_set_linux_registers(&thread, arch, block->bytes) ||
        !call_can_repeat(thread.syscall, thread.syscall_arguments)) {
        return false;
    }
    set_word(arch, block, arch->linux_registers.syscall_result,
             (uint64_t)-KERNEL_RESTART_UNLESS_HANDLED);
    return true;
}

/* AArch64's encodings. */
enum {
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
    set_word(arch, block, layout->word_of_slot[arch->pc], pc - FIXED_INSTRUCTION_SIZE);
    set_word(arch, block, layout->syscall_result, call.arguments[0]);
    return true;
}

bool tracee_undo_eintr(pid_t tid, const struct arch *arch, const struct proc_call *seen)
{
    struct register_block block;
    unsigned result_word = arch->linux_registers.syscall_result;
    if (result_word == REGISTER_NONE || !read_block(tid, arch, &block) ||
        (int32_t)arch_linux_word(arch, block.bytes, result_word) != -EINTR) {
        return false;
    }
    bool changed = arch->elf_machine == EM_AARCH64 ? step_back_to_call(tid, arch, &block, seen)
                                                   : ask_kernel_to_restart(arch, &block);
    return changed && write_block(tid, &block);
}

bool tracee_set_result(pid_t tid, const struct arch *arch, int64_t result)
{
    struct register_block block;
    unsigned result_word = arch->linux_registers.syscall_result;
    if (result_word == REGISTER_NONE || !read_block(tid, arch, &block)) {
        return false;
    }
    set_word(arch, &block, result_word, (uint64_t)result);
    return write_block(tid, &block);
}
