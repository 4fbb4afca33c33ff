#include "capture/linux/stop/calls.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define RESUMED(call) .name = (call), .effect = STOP_HARMLESS
#define DEFERRED(call) .name = (call), .effect = STOP_DEFERRED
#define FAILS(call) .name = (call), .effect = STOP_FAILS
#define CUTS(call) .name = (call), .effect = STOP_CUTS
#define TIMED(form, argument) .timeout = (form), .timeout_argument = (argument)
#define RECEIVES(form) .data = (form), .timeout = CALL_TIMEOUT_RECEIVE, .timeout_error = EAGAIN
#define SENDS(form) .data = (form), .timeout = CALL_TIMEOUT_SEND, .timeout_error = EAGAIN

/* See "Interruption of system calls by stop signals" in signal(7). The commonest come first. */
static const struct call_kind kinds[] = {
    {RESUMED("futex")},
    {RESUMED("futex_time64")},
    {RESUMED("futex_wait")},
    {RESUMED("futex_waitv")},
    {RESUMED("restart_syscall")},
    {RESUMED("clock_nanosleep")},
    {RESUMED("clock_nanosleep_time64")},
    {RESUMED("nanosleep")},
    {RESUMED("pause")},
    {RESUMED("poll")},
    {RESUMED("ppoll")},
    {RESUMED("ppoll_time64")},
    {RESUMED("select")},
    {RESUMED("_newselect")},
    {RESUMED("pselect6")},
    {RESUMED("pselect6_time64")},
    {RESUMED("rt_sigsuspend")},
    {RESUMED("sigsuspend")},
    {RESUMED("wait4"), .waits_for_child = true},
    {RESUMED("waitid"), .waits_for_child = true},
    {RESUMED("waitpid"), .waits_for_child = true},
    {RESUMED("msgrcv")},
    {RESUMED("msgsnd")},
    {RESUMED("mq_timedreceive")},
    {RESUMED("mq_timedsend")},

    {DEFERRED("vfork"), .waits_for_child = true},
    {DEFERRED("clone")},
    {DEFERRED("clone3")},
    {DEFERRED("mmap")},
    {DEFERRED("mmap2")},
    {DEFERRED("munmap")},
    {DEFERRED("mprotect")},
    {DEFERRED("brk")},

    {FAILS("epoll_wait"), TIMED(CALL_TIMEOUT_MILLISECONDS, 3)},
    {FAILS("epoll_pwait"), TIMED(CALL_TIMEOUT_MILLISECONDS, 3)},
    {FAILS("epoll_pwait2"), TIMED(CALL_TIMEOUT_TIMESPEC_64, 3)},
    {FAILS("rt_sigtimedwait"), TIMED(CALL_TIMEOUT_TIMESPEC, 2), .timeout_error = EAGAIN},
    {FAILS("rt_sigtimedwait_time64"), TIMED(CALL_TIMEOUT_TIMESPEC_64, 2), .timeout_error = EAGAIN},
    {FAILS("semop")},
    {FAILS("semtimedop"), TIMED(CALL_TIMEOUT_TIMESPEC, 3), .timeout_error = EAGAIN},
    {FAILS("semtimedop_time64"), TIMED(CALL_TIMEOUT_TIMESPEC_64, 3), .timeout_error = EAGAIN},
    /* These fail on a socket with a timeout, and on some file systems. */
    {FAILS("read"), RECEIVES(DATA_BUFFER)},
    {FAILS("readv"), RECEIVES(DATA_VECTOR)},
    {FAILS("pread64"), RECEIVES(DATA_BUFFER)},
    {FAILS("preadv"), RECEIVES(DATA_VECTOR)},
    {FAILS("preadv2"), RECEIVES(DATA_VECTOR)},
    {FAILS("recvfrom"), RECEIVES(DATA_BUFFER), .flags_argument = 3},
    {FAILS("recvmsg"), RECEIVES(DATA_MESSAGE), .flags_argument = 2},
    {FAILS("accept"), RECEIVES(DATA_NONE)},
    {FAILS("accept4"), RECEIVES(DATA_NONE)},
    {FAILS("connect"), SENDS(DATA_NONE)},
    {FAILS("open")},
    {FAILS("openat")},
    {FAILS("flock")},
    {FAILS("fcntl")},
    {FAILS("fcntl64")},

    {CUTS("write"), SENDS(DATA_BUFFER)},
    {CUTS("writev"), SENDS(DATA_VECTOR)},
    {CUTS("pwrite64")},
    {CUTS("pwritev")},
    {CUTS("pwritev2"), SENDS(DATA_VECTOR)},
    {CUTS("sendto"), SENDS(DATA_BUFFER), .flags_argument = 3},
    {CUTS("sendmsg"), SENDS(DATA_MESSAGE), .flags_argument = 2},
    {CUTS("sendmmsg"), SENDS(DATA_NONE)},
    {CUTS("recvmmsg"), RECEIVES(DATA_NONE)},
    {CUTS("recvmmsg_time64"), RECEIVES(DATA_NONE)},
    {CUTS("sendfile"), SENDS(DATA_FILE)},
    {CUTS("sendfile64"), SENDS(DATA_FILE)},
    {CUTS("splice")},
    {CUTS("vmsplice")},
    {CUTS("tee")},
    {CUTS("copy_file_range"), .data = DATA_RANGE},
    {CUTS("getrandom"), .data = DATA_RANDOM},
    {CUTS("io_getevents"), TIMED(CALL_TIMEOUT_TIMESPEC, 4)},
    {CUTS("io_pgetevents"), TIMED(CALL_TIMEOUT_TIMESPEC, 4)},
    {CUTS("io_uring_enter"), TIMED(CALL_TIMEOUT_IO_URING, 4), .data = DATA_IO_URING,
     .timeout_error = ETIME},
    /* On i386, each of these stands for several of the calls above. */
    {CUTS("socketcall")},
    {CUTS("ipc")},
};

const struct call_kind *call_kind_of(const char *name)
{
    static const struct call_kind unknown = {.effect = STOP_UNKNOWN};
    for (size_t index = 0; name && index < COUNT_OF(kinds); index++) {
        if (strcmp(kinds[index].name, name) == 0) {
            return &kinds[index];
        }
    }
    return &unknown;
}

enum stop_effect call_stop_effect(const char *name,
                                  const uint64_t arguments[SYSCALL_ARGUMENT_COUNT])
{
    const struct call_kind *kind = call_kind_of(name);
    bool waits_for_all = kind->flags_argument && (arguments[kind->flags_argument] & MSG_WAITALL);
    return waits_for_all ? STOP_CUTS : kind->effect;
}
