/* The least that a snapshot at one instant can cost: stop every thread, copy its stack, detach. */
#include "common.h"

#include <dirent.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

enum { THREAD_LIMIT = 16384, COPY_SIZE = 8192 };

int main(int argc, char **argv)
{
    static pid_t tids[THREAD_LIMIT];
    static char copy[COPY_SIZE];
    char path[64];
    require(argc == 2, "usage: bare_stop PID");
    snprintf(path, sizeof(path), "/proc/%s/task", argv[1]);
    DIR *directory = opendir(path);
    require(directory, path);
    size_t count = 0;
    for (struct dirent *entry; count < THREAD_LIMIT && (entry = readdir(directory));) {
        tids[count] = (pid_t)number(entry->d_name);
        count += tids[count] > 0;
    }
    closedir(directory);

    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    for (size_t index = 0; index < count; index++) {
        require(ptrace(PTRACE_SEIZE, tids[index], NULL, NULL) == 0, "PTRACE_SEIZE");
        ptrace(PTRACE_INTERRUPT, tids[index], NULL, NULL);
    }
    for (size_t index = 0; index < count; index++) {
        struct user_regs_struct registers;
        waitpid(tids[index], NULL, __WALL);
        ptrace(PTRACE_GETREGS, tids[index], NULL, &registers);
        struct iovec remote = {.iov_len = COPY_SIZE};
        memcpy(&remote.iov_base, &registers.rsp, sizeof(remote.iov_base));
        process_vm_readv(tids[0], &(struct iovec){copy, COPY_SIZE}, 1, &remote, 1, 0);
    }
    for (size_t index = 0; index < count; index++) {
        ptrace(PTRACE_DETACH, tids[index], NULL, NULL);
    }
    printf("%lld\n", (long long)(nanoseconds(CLOCK_MONOTONIC) - start));
    return 0;
}
