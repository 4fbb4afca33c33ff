#include "capture/linux/command/restarts.h"

#include "capture/linux/stop/tracee.h"

#include <errno.h>
#include <sys/ptrace.h>

enum { EPOLL_LIMIT_ARGUMENT = 3 };

static struct restart *find_restart(const struct restarts *restarts, pid_t tid)
{
    for (size_t i = 0; i < restarts->count; i++) {
        if (restarts->items[i].tid == tid) {
            return &restarts->items[i];
        }
    }
    return NULL;
}

void restarts_forget(struct restarts *restarts, pid_t tid)
{
    struct restart *restart = find_restart(restarts, tid);
    if (restart) {
        *restart = restarts->items[--restarts->count];
    }
}

/* In milliseconds; negative for another call, or for no limit. */
static int32_t epoll_limit(pid_t tid, const struct arch *arch)
{
    struct thread thread = {0};
    bool is_epoll =
        tracee_read_registers(tid, arch, &thread) && thread.syscall &&
        (strcmp(thread.syscall, "epoll_wait") == 0 || strcmp(thread.syscall, "epoll_pwait") == 0);
    return is_epoll ? (int32_t)thread.syscall_arguments[EPOLL_LIMIT_ARGUMENT] : -1;
}

int restarts_hide_interruption(struct restarts *restarts, pid_t tid)
{
    const struct arch *arch = tracee_arch(tid);
    if (!arch) {
        return PTRACE_CONT;
    }
    bool undone = tracee_undo_eintr(tid, arch, NULL);
    const struct restart *restart = find_restart(restarts, tid);
    if (!undone && !restart) {
        return PTRACE_CONT;
    }
    int32_t limit = epoll_limit(tid, arch);
    uint64_t now = monotonic_nanoseconds();
    if (limit < 0 || (restart && now >= restart->deadline && tracee_set_result(tid, arch, 0))) {
        restarts_forget(restarts, tid);
        return PTRACE_CONT;
    }
    if (!restart) {
        uint64_t deadline = now + (uint64_t)limit * NANOSECONDS_PER_MILLISECOND;
        VECTOR_PUSH(restarts, (struct restart){tid, deadline});
    }
    return PTRACE_SYSCALL;
}

int restarts_follow_call(struct restarts *restarts, pid_t tid)
{
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(call), &call);
    bool unfinished = call.op == PTRACE_SYSCALL_INFO_ENTRY ||
                      (call.op == PTRACE_SYSCALL_INFO_EXIT && call.exit.rval == -EINTR);
    if (unfinished && find_restart(restarts, tid)) {
        return PTRACE_SYSCALL;
    }
    restarts_forget(restarts, tid);
    return PTRACE_CONT;
}
