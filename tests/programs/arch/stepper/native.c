#include "debuggee.h"

#include "snapshot/snapshot.h"
#include "unit/check.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The signal that it stopped with, or zero if it has ended. */
static int resume(const struct debuggee *debuggee, int request, int signal_number)
{
    int status;
    CHECK(syscall(SYS_ptrace, request, debuggee->pid, 0L, (long)signal_number) == 0);
    CHECK(waitpid(debuggee->pid, &status, 0) == debuggee->pid);
    CHECK(WIFSTOPPED(status) || status == 0);
    return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static bool step(struct debuggee *debuggee, int signal_number)
{
    int stop = resume(debuggee, PTRACE_SINGLESTEP, signal_number);
    CHECK(stop == 0 || stop == SIGTRAP);
    return stop != 0;
}

static struct registers read_registers(struct debuggee *debuggee)
{
    uint64_t words[64];
    struct iovec block = {words, sizeof(words)};
    struct thread thread = {0};
    CHECK(syscall(SYS_ptrace, PTRACE_GETREGSET, debuggee->pid, (long)NT_PRSTATUS, &block) == 0);
    CHECK(thread_set_linux_registers(&thread, debuggee->arch,
                                     (struct bytes){block.iov_base, block.iov_len}));
    return thread.registers;
}

static enum memory_status read_memory(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    const struct debuggee *debuggee = CONTAINER_OF(memory, struct debuggee, memory);
    return pread(debuggee->descriptor, buffer, size, (off_t)address) == (ssize_t)size
               ? MEMORY_OK
               : MEMORY_UNMAPPED;
}

void debuggee_start_native(struct debuggee *debuggee, char **command)
{
    debuggee->pid = fork();
    if (debuggee->pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(command[0], command);
        _exit(EXIT_FAILURE);
    }
    CHECK(waitpid(debuggee->pid, NULL, 0) == debuggee->pid);
    CHECK(syscall(SYS_ptrace, PTRACE_SETOPTIONS, debuggee->pid, 0L, (long)PTRACE_O_EXITKILL) == 0);
    CHECK_EQUAL(resume(debuggee, PTRACE_CONT, 0), SIGINT);

    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/mem", debuggee->pid);
    debuggee->descriptor = open(path, O_RDONLY);
    debuggee->memory.read = read_memory;
    debuggee->step = step;
    debuggee->registers = read_registers;
}
