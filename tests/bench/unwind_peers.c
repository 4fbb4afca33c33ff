/*
 * unwind_peers PID ROUNDS: stops the process, unwinds each of its threads ROUNDS times with libdw,
 * and prints the frames found and the nanoseconds taken. Memory is served from a page cache, so
 * that the library, like btunwind, makes no system call for it.
 */
#include "base/clock.h"
#include "base/map.h"
#include "memory/memory.h"

#include <dirent.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

struct stopped_thread {
    pid_t tid;
    Dwarf_Word registers[17]; /* by DWARF number, from rax to rip */
};

static pid_t process;
static VECTOR(struct stopped_thread) threads;
static struct stopped_thread *current;
static uint64_t frame_count;

static bool read_word(uint64_t address, uint64_t *value)
{
    static struct map pages;
    static struct arena arena;
    static uint64_t last_start = 1;
    static uint8_t *last;
    uint64_t start = align_down(address, MEMORY_PAGE_SIZE);
    if (start != last_start) {
        void **slot = map_slot(&pages, start);
        if (!*slot) {
            /* One word more, for a read that straddles two pages. */
            size_t size = MEMORY_PAGE_SIZE + sizeof(*value);
            struct iovec local = {arena_zeroed(&arena, size, 1), size};
            struct iovec remote = {.iov_len = size};
            memcpy(&remote.iov_base, &start, sizeof(start));
            *slot = process_vm_readv(process, &local, 1, &remote, 1, 0) > 0 ? local.iov_base : NULL;
        }
        last_start = start;
        last = *slot;
    }
    return last && memcpy(value, last + (address - start), sizeof(*value));
}

static void stop_threads(void)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", process);
    DIR *tasks = opendir(path);
    for (struct dirent *task; tasks && (task = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
        struct user_regs_struct user;
        if (tid > 0 && ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 &&
            ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 && waitpid(tid, NULL, __WALL) == tid &&
            ptrace(PTRACE_GETREGS, tid, 0, &user) == 0) {
            VECTOR_PUSH(&threads, (struct stopped_thread){
                                      tid,
                                      {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi,
                                       user.rbp, user.rsp, user.r8, user.r9, user.r10, user.r11,
                                       user.r12, user.r13, user.r14, user.r15, user.rip}});
        }
    }
    if (tasks) {
        closedir(tasks);
    }
}

static pid_t dwfl_next(UNUSED Dwfl *dwfl, UNUSED void *context, void **thread)
{
    current = *thread = *thread ? (struct stopped_thread *)*thread + 1 : threads.items;
    return current < threads.items + threads.count ? current->tid : 0;
}

static bool dwfl_read(UNUSED Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *value,
                      UNUSED void *context)
{
    return read_word(address, value);
}

static bool dwfl_registers(Dwfl_Thread *thread, UNUSED void *context)
{
    return dwfl_thread_state_registers(thread, 0, COUNT_OF(current->registers), current->registers);
}

static int dwfl_count_frame(UNUSED Dwfl_Frame *frame, UNUSED void *context)
{
    frame_count++;
    return DWARF_CB_OK;
}

static int dwfl_walk(Dwfl_Thread *thread, UNUSED void *context)
{
    dwfl_thread_getframes(thread, dwfl_count_frame, NULL);
    return DWARF_CB_OK;
}

static void walk_with_libdw(long rounds)
{
    static const Dwfl_Callbacks files = {.find_elf = dwfl_linux_proc_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo};
    static const Dwfl_Thread_Callbacks access = {.next_thread = dwfl_next,
                                                 .memory_read = dwfl_read,
                                                 .set_initial_registers = dwfl_registers};
    Dwfl *dwfl = dwfl_begin(&files);
    dwfl_linux_proc_report(dwfl, process);
    dwfl_report_end(dwfl, NULL, NULL);
    dwfl_attach_state(dwfl, NULL, process, &access, NULL);
    while (rounds-- > 0) {
        dwfl_getthreads(dwfl, dwfl_walk, NULL);
    }
    dwfl_end(dwfl);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        return EXIT_FAILURE;
    }
    process = (pid_t)strtol(argv[1], NULL, 10);
    stop_threads();
    uint64_t start = monotonic_nanoseconds();
    walk_with_libdw(strtol(argv[2], NULL, 10));
    printf("%" PRIu64 " %" PRIu64 "\n", frame_count, monotonic_nanoseconds() - start);
    return EXIT_SUCCESS;
}
