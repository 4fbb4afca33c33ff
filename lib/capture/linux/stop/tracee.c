#include "capture/linux/stop/tracee.h"

#include "capture/linux/stop/register_block.h"
#include "object/elf_format.h"
#include "snapshot/variables.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EVENT_SHIFT = 8, SIGNAL_MASK = 0x7f, CALL_STOP = SIGTRAP | 0x80, NOTE_SIZE_LIMIT = 64 };

bool tracee_request(int operation, pid_t tid, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, (long)operation, (long)tid, address, data) == 0;
}

bool tracee_interrupt(pid_t tid)
{
    return tracee_request(PTRACE_INTERRUPT, tid, 0, 0);
}

struct tracee_stop tracee_stop_of_status(int status)
{
    int event = status >> EVENT_SHIFT;
    return (struct tracee_stop){
        .signal = event || status == CALL_STOP ? 0 : status,
        .event = event,
        .at_call = status == CALL_STOP,
        .job_control = event == PTRACE_EVENT_STOP && (status & SIGNAL_MASK) != SIGTRAP,
    };
}

bool tracee_stop_may_interrupt(const struct tracee_stop *stop)
{
    return stop->signal || (stop->event == PTRACE_EVENT_STOP && !stop->job_control);
}

bool tracee_ignores(pid_t tid, int signal)
{
    char status[PROC_TEXT_SIZE];
    return proc_read_text(tid, "status", status) &&
           (proc_ignored_signals(status) & proc_signal_bit(signal));
}

enum tracee_state tracee_poll(pid_t tid, struct tracee_stop *stop)
{
    siginfo_t info = {0};
    if (tracee_request(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)&info)) {
        /* For a stop that is no signal's, the code is the status that a wait would give. */
        bool is_signal = info.si_code < CALL_STOP || (info.si_code & SIGNAL_MASK) != info.si_signo;
        *stop = tracee_stop_of_status(is_signal ? info.si_signo : info.si_code);
        return TRACEE_STOPPED;
    }
    if (waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
        return TRACEE_GONE;
    }
    return info.si_pid == 0 || info.si_code == CLD_TRAPPED ? TRACEE_RUNNING : TRACEE_GONE;
}

bool tracee_reap(pid_t tid)
{
    /* Look first: a tracer's wait also collects stops, whatever it asks for. */
    siginfo_t info = {0};
    int flags = WEXITED | WNOHANG | __WALL | __WNOTHREAD;
    return waitid(P_PID, (id_t)tid, &info, flags | WNOWAIT) == 0 && info.si_pid != 0 &&
           info.si_code != CLD_TRAPPED && waitid(P_PID, (id_t)tid, &info, flags) == 0;
}

struct iovec tracee_remote_piece(uint64_t address, size_t size)
{
    struct iovec piece = {.iov_len = size};
    memcpy(&piece.iov_base, &(uintptr_t){(uintptr_t)address}, sizeof(piece.iov_base));
    return piece;
}

size_t tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    struct iovec remote = tracee_remote_piece(address, size);
    ssize_t done = process_vm_readv(tid, &(struct iovec){buffer, size}, 1, &remote, 1, 0);
    return done < 0 ? 0 : (size_t)done;
}

const struct arch *tracee_arch(pid_t tid)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/exe", tid);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    uint8_t head[sizeof(Elf64_Ehdr)];
    struct elf_header header;
    if (file < 0 || read(file, head, sizeof(head)) != sizeof(head)) {
        return NULL;
    }
    errno = ENOEXEC;
    return elf_parse_header((struct bytes){head, sizeof(head)}, &header)
               ? arch_by_elf(header.machine, header.encoding)
               : NULL;
}

/* Zero if the architecture or the kernel lacks it. */
static uint64_t read_note(pid_t tid, const struct arch *arch, struct register_note note)
{
    uint8_t data[NOTE_SIZE_LIMIT];
    size_t size = note.type ? register_set_read(tid, note.type, data, sizeof(data)) : 0;
    return size > 0 ? note.read(cursor_over((struct bytes){data, size}, arch->encoding)) : 0;
}

bool tracee_read_registers(pid_t tid, const struct arch *arch, struct thread *thread)
{
    struct register_block block;
    if (!register_block_read(&block, tid, arch) ||
        !thread_set_linux_registers(thread, arch, block.bytes)) {
        return false;
    }
    if (arch->thread_pointer_note.type) {
        thread->thread_pointer = read_note(tid, arch, arch->thread_pointer_note);
    }
    int32_t number;
    if (arch->linux_calls.number_note &&
        register_set_read(tid, arch->linux_calls.number_note, &number, sizeof(number))) {
        thread->syscall = number < 0 ? NULL : arch_syscall_name(arch, (uint64_t)number);
    }
    return true;
}

void tracee_keep_float_registers(struct snapshot *snapshot, const struct thread *thread)
{
    uint8_t note[KIB];
    size_t size = register_set_read((pid_t)thread->tid, NT_PRFPREG, note, sizeof(note));
    snapshot_keep_float_registers(snapshot, thread, (struct bytes){note, size});
}

uint64_t tracee_signature_mask(pid_t tid, const struct arch *arch)
{
    return read_note(tid, arch, arch->signature_mask_note);
}
