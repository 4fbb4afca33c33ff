#include "capture/linux/stop/calls.h"

#include <linux/net.h>
#include <sys/socket.h>

struct blocking_call {
    const char *name;
    enum stop_effect effect;
    uint8_t flags_argument; /* for a receive: where MSG_WAITALL would be */
};

/* See "Interruption of system calls by stop signals" in signal(7). The commonest come first. */
static const struct blocking_call calls[] = {
    {"futex", STOP_HARMLESS, 0},
    {"futex_time64", STOP_HARMLESS, 0},
    {"futex_wait", STOP_HARMLESS, 0},
    {"futex_waitv", STOP_HARMLESS, 0},
    {"restart_syscall", STOP_HARMLESS, 0},
    {"clock_nanosleep", STOP_HARMLESS, 0},
    {"clock_nanosleep_time64", STOP_HARMLESS, 0},
    {"nanosleep", STOP_HARMLESS, 0},
    {"pause", STOP_HARMLESS, 0},
    {"poll", STOP_HARMLESS, 0},
    {"ppoll", STOP_HARMLESS, 0},
    {"ppoll_time64", STOP_HARMLESS, 0},
    {"select", STOP_HARMLESS, 0},
    {"_newselect", STOP_HARMLESS, 0},
    {"pselect6", STOP_HARMLESS, 0},
    {"pselect6_time64", STOP_HARMLESS, 0},
    {"rt_sigsuspend", STOP_HARMLESS, 0},
    {"sigsuspend", STOP_HARMLESS, 0},
    {"wait4", STOP_HARMLESS, 0},
    {"waitid", STOP_HARMLESS, 0},
    {"waitpid", STOP_HARMLESS, 0},
    {"msgrcv", STOP_HARMLESS, 0},
    {"msgsnd", STOP_HARMLESS, 0},
    {"mq_timedreceive", STOP_HARMLESS, 0},
    {"mq_timedsend", STOP_HARMLESS, 0},

    {"vfork", STOP_DEFERRED, 0},
    {"clone", STOP_DEFERRED, 0},
    {"clone3", STOP_DEFERRED, 0},
    {"mmap", STOP_DEFERRED, 0},
    {"mmap2", STOP_DEFERRED, 0},
    {"munmap", STOP_DEFERRED, 0},
    {"mprotect", STOP_DEFERRED, 0},
    {"brk", STOP_DEFERRED, 0},

    {"epoll_wait", STOP_FAILS, 0},
    {"epoll_pwait", STOP_FAILS, 0},
    {"epoll_pwait2", STOP_FAILS, 0},
    {"rt_sigtimedwait", STOP_FAILS, 0},
    {"rt_sigtimedwait_time64", STOP_FAILS, 0},
    {"semop", STOP_FAILS, 0},
    {"semtimedop", STOP_FAILS, 0},
    {"semtimedop_time64", STOP_FAILS, 0},
    {"ipc", STOP_FAILS, 0},
    /* These fail on a socket with a timeout, and on some file systems. */
    {"read", STOP_FAILS, 0},
    {"readv", STOP_FAILS, 0},
    {"pread64", STOP_FAILS, 0},
    {"preadv", STOP_FAILS, 0},
    {"preadv2", STOP_FAILS, 0},
    {"recv", STOP_FAILS, 3},
    {"recvfrom", STOP_FAILS, 3},
    {"recvmsg", STOP_FAILS, 2},
    {"accept", STOP_FAILS, 0},
    {"accept4", STOP_FAILS, 0},
    {"connect", STOP_FAILS, 0},
    {"open", STOP_FAILS, 0},
    {"openat", STOP_FAILS, 0},
    {"flock", STOP_FAILS, 0},
    {"fcntl", STOP_FAILS, 0},
    {"fcntl64", STOP_FAILS, 0},

    {"write", STOP_CUTS, 0},
    {"writev", STOP_CUTS, 0},
    {"pwrite64", STOP_CUTS, 0},
    {"pwritev", STOP_CUTS, 0},
    {"pwritev2", STOP_CUTS, 0},
    {"send", STOP_CUTS, 0},
    {"sendto", STOP_CUTS, 0},
    {"sendmsg", STOP_CUTS, 0},
    {"sendmmsg", STOP_CUTS, 0},
    {"recvmmsg", STOP_CUTS, 0},
    {"recvmmsg_time64", STOP_CUTS, 0},
    {"sendfile", STOP_CUTS, 0},
    {"sendfile64", STOP_CUTS, 0},
    {"splice", STOP_CUTS, 0},
    {"vmsplice", STOP_CUTS, 0},
    {"tee", STOP_CUTS, 0},
    {"copy_file_range", STOP_CUTS, 0},
    {"getrandom", STOP_CUTS, 0},
    {"io_getevents", STOP_CUTS, 0},
    {"io_pgetevents", STOP_CUTS, 0},
    {"io_uring_enter", STOP_CUTS, 0},
};

enum stop_effect call_stop_effect(const char *name,
                                  const uint64_t arguments[SYSCALL_ARGUMENT_COUNT])
{
    if (!name) {
        return STOP_UNKNOWN;
    }
    if (strcmp(name, "socketcall") == 0) {
        bool connects = arguments[0] == SYS_ACCEPT || arguments[0] == SYS_ACCEPT4 ||
                        arguments[0] == SYS_CONNECT;
        return connects ? STOP_FAILS : STOP_CUTS;
    }
    for (const struct blocking_call *call = calls; call < calls + COUNT_OF(calls); call++) {
        if (strcmp(call->name, name) == 0) {
            bool waits_for_all =
                call->flags_argument && (arguments[call->flags_argument] & MSG_WAITALL);
            return waits_for_all ? STOP_CUTS : call->effect;
        }
    }
    return STOP_UNKNOWN;
}

bool call_can_repeat(const char *name, const uint64_t arguments[SYSCALL_ARGUMENT_COUNT])
{
    enum stop_effect effect = call_stop_effect(name, arguments);
    /* A transfer that has moved anything returns the count instead. */
    return effect == STOP_FAILS || effect == STOP_CUTS;
}
