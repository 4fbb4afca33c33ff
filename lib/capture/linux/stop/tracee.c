#include "capture/linux/stop/tracee.h"

#include "capture/linux/stop/register_block.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EVENT_SHIFT = 8 };

bool tracee_request(int operation, pid_t tid, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, (long)operation, (long)tid, address, data) == 0;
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

bool tracee_read_registers(pid_t tid, const struct arch *arch, struct thread *thread)
{
    struct register_block block;
    if (!register_block_read(&block, tid, arch) ||
        !thread_set_linux_registers(thread, arch, block.bytes)) {
        return false;
    }
    if (arch->elf_machine == EM_AARCH64) {
        register_set_read(tid, NT_ARM_TLS, &thread->thread_pointer, sizeof(thread->thread_pointer));
        int32_t number = PROC_NO_CALL;
        register_set_read(tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
        thread->syscall = number < 0 ? NULL : arch_syscall_name(arch, (uint64_t)number);
    }
    return true;
}

uint64_t tracee_signature_mask(pid_t tid)
{
    struct {
        uint64_t data, instructions;
    } masks = {0};
    register_set_read(tid, NT_ARM_PAC_MASK, &masks, sizeof(masks));
    return masks.instructions;
}

bool tracee_set_result(pid_t tid, const struct arch *arch, int64_t result)
{
    struct register_block block;
    unsigned result_word = arch->linux_registers.syscall_result;
    if (result_word == REGISTER_NONE || !register_block_read(&block, tid, arch)) {
        return false;
    }
    register_block_set_word(&block, arch, result_word, (uint64_t)result);
    return register_block_write(&block, tid);
}
