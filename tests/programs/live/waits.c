/* Makes calls that a stop would disturb, never retries them, and reports what they returned. */
#include "common.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { TRANSFER_SIZE = 4 * 1024 * 1024, LONG_SECONDS = 600 };

#ifdef __x86_64__
/* A system call from a frame that only rbx describes, so that no walk gets past it without a stop.
 */
long call_in_hidden_frame(long first, long second, long third, long fourth, long call);
__asm__(".text\n"
        ".type call_in_hidden_frame, @function\n"
        "call_in_hidden_frame:\n"
        ".cfi_startproc\n"
        "push %rbx\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset rbx, -16\n"
        "mov %rsp, %rbx\n"
        ".cfi_def_cfa_register rbx\n"
        "and $-64, %rsp\n"
        "mov %rcx, %r10\n"
        "mov %r8, %rax\n"
        "syscall\n"
        "mov %rbx, %rsp\n"
        ".cfi_def_cfa_register rsp\n"
        "pop %rbx\n"
        ".cfi_def_cfa_offset 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size call_in_hidden_frame, . - call_in_hidden_frame\n");
#else
#define call_in_hidden_frame(first, second, third, fourth, call)                                   \
    syscall(call, first, second, third, fourth)
#endif

static char outgoing[TRANSFER_SIZE], incoming[TRANSFER_SIZE];
static int poller, event, pipe_ends[2], hidden_ends[2], timed_ends[2], whole_ends[2];
static atomic_long disturbed, rounds;

static void *report(const char *what, long result)
{
    printf("%s %ld\n", what, result);
    return NULL;
}

static FRAME void *in_epoll(void *name)
{
    struct epoll_event ready;
    return report(name, epoll_wait(poller, &ready, 1, -1));
}

static FRAME void *in_hidden_epoll(void *name)
{
    struct epoll_event ready;
    return report(name, call_in_hidden_frame(poller, (long)&ready, 1, -1, SYS_epoll_wait));
}

static FRAME void *in_sigtimedwait(void *name)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    return report(name, sigtimedwait(&set, NULL, &(struct timespec){LONG_SECONDS, 0}) == SIGUSR2);
}

static FRAME void *in_timed_read(void *name)
{
    char byte;
    return report(name, read(timed_ends[0], &byte, 1));
}

static FRAME void *in_write(void *name)
{
    return report(name, write(pipe_ends[1], outgoing, TRANSFER_SIZE));
}

static FRAME void *in_hidden_write(void *name)
{
    return report(
        name, call_in_hidden_frame(hidden_ends[1], (long)outgoing, TRANSFER_SIZE, 0, SYS_write));
}

static FRAME void *in_whole_receive(void *name)
{
    char pair[2];
    return report(name, recv(whole_ends[0], pair, sizeof(pair), MSG_WAITALL));
}

static void drain(int descriptor)
{
    for (ssize_t left = TRANSFER_SIZE; left > 0;) {
        left -= read(descriptor, incoming, (size_t)left);
    }
}

static void open_poller(void)
{
    poller = epoll_create1(0);
    event = eventfd(0, 0);
    require(epoll_ctl(poller, EPOLL_CTL_ADD, event, &(struct epoll_event){.events = EPOLLIN}) == 0,
            "epoll_ctl");
}

static void blocked(const char *unused)
{
    (void)unused;
    static struct {
        char name[16];
        void *(*body)(void *);
        pthread_t thread;
    } waits[] = {
        {"epoll", in_epoll, 0},           {"hidden-epoll", in_hidden_epoll, 0},
        {"sigwait", in_sigtimedwait, 0},  {"timed-read", in_timed_read, 0},
        {"write", in_write, 0},           {"hidden-write", in_hidden_write, 0},
        {"waitall", in_whole_receive, 0},
    };
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    open_poller();
    struct timeval timeout = {LONG_SECONDS, 0};
    require(pipe(pipe_ends) == 0 && pipe(hidden_ends) == 0 &&
                socketpair(AF_UNIX, SOCK_STREAM, 0, timed_ends) == 0 &&
                socketpair(AF_UNIX, SOCK_STREAM, 0, whole_ends) == 0 &&
                setsockopt(timed_ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ==
                    0 &&
                write(whole_ends[1], "a", 1) == 1,
            "set-up");
    for (size_t index = 0; index < COUNT_OF(waits); index++) {
        waits[index].thread = start_thread(waits[index].name, waits[index].body, waits[index].name);
    }
    await_cue();
    kill(getpid(), SIGUSR2);
    require(eventfd_write(event, 1) == 0 && write(timed_ends[1], "a", 1) == 1 &&
                write(whole_ends[1], "b", 1) == 1,
            "wake");
    drain(pipe_ends[0]);
    drain(hidden_ends[0]);
    for (size_t index = 0; index < COUNT_OF(waits); index++) {
        pthread_join(waits[index].thread, NULL);
    }
    puts("done");
}

/* Changes the waiter's stack, so that nothing remembered of it stays good. */
static void *scribble(void *counter)
{
    for (;; usleep(500)) {
        ++*(atomic_int *)counter;
    }
    return NULL;
}

static void timed(const char *milliseconds)
{
    atomic_int counter = 0;
    struct epoll_event ready;
    open_poller();
    start_thread("scribble", scribble, &counter);
    puts("ready");
    report("expired",
           call_in_hidden_frame(poller, (long)&ready, 1, number(milliseconds), SYS_epoll_wait));
    _exit(0);
}

static FRAME void *wait_for_vfork(void *unused)
{
    if (call_in_hidden_frame(CLONE_VFORK | SIGCHLD, 0, 0, 0, SYS_clone) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        printf("ready %d\n", getpid());
        idle(unused);
    }
    puts("resumed");
    return unused;
}

static void vfork_parent(const char *unused)
{
    (void)unused;
    memset(outgoing, 1, sizeof(outgoing)); /* more than a pipe holds */
    start_thread("vfork", wait_for_vfork, NULL);
    idle(NULL);
}

static void late_vfork_parent(const char *unused)
{
    await_cue();
    vfork_parent(unused);
}

static void report_disturbances(void)
{
    await_cue();
    report("rounds", rounds);
    report("disturbed", disturbed);
    puts("done");
    _exit(0);
}

/* In and out of the call all the time, so that some stops land just as it enters. */
static void *flicker_in_epoll(void *unused)
{
    for (;; rounds++) {
        struct epoll_event ready;
        disturbed += epoll_pwait2(poller, &ready, 1, &(struct timespec){0, 1000}, NULL) != 0;
        for (int64_t end = nanoseconds(CLOCK_MONOTONIC) + 20000;
             nanoseconds(CLOCK_MONOTONIC) < end;) {
        }
    }
    return unused;
}

static void flicker(const char *unused)
{
    (void)unused;
    open_poller();
    start_thread("flicker", flicker_in_epoll, NULL);
    report_disturbances();
}

static bool over_socket;

static FRAME void *stream_out(void *unused)
{
    for (;; rounds++) {
        ssize_t size = over_socket ? send(pipe_ends[1], outgoing, TRANSFER_SIZE, 0)
                                   : write(pipe_ends[1], outgoing, TRANSFER_SIZE);
        disturbed += size != TRANSFER_SIZE;
    }
    return unused;
}

static void stream(const char *channel)
{
    over_socket = strcmp(channel, "socket") == 0;
    require((over_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, pipe_ends) : pipe(pipe_ends)) == 0,
            channel);
    if (fork() == 0) {
        close(pipe_ends[1]);
        while (read(pipe_ends[0], incoming, TRANSFER_SIZE) > 0) {
        }
        _exit(0);
    }
    start_thread("stream", stream_out, NULL);
    while (rounds == 0) {
        usleep(1000);
    }
    report_disturbances();
}

static atomic_long sent, received;
static atomic_bool sending = true;

static void count_signal(int unused)
{
    (void)unused;
    received++;
}

/* Real-time signals are queued, so each one that is sent must arrive. */
static void *signal_self(void *unused)
{
    while (sending) {
        sent += raise(SIGRTMIN) == 0;
    }
    return unused;
}

static void signals(const char *unused)
{
    (void)unused;
    signal(SIGRTMIN, count_signal);
    pthread_t thread = start_thread("signals", signal_self, NULL);
    for (int index = 0; index < 50; index++) {
        start_thread("idle", idle, NULL);
    }
    await_cue();
    sending = false;
    pthread_join(thread, NULL);
    report("rounds", sent);
    report("disturbed", sent - received);
    puts("done");
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"blocked", blocked},
        {"timed", timed},
        {"flicker", flicker},
        {"stream", stream},
        {"signals", signals},
        {"vfork", vfork_parent},
        {"late-vfork", late_vfork_parent},
    };
    return run_mode(modes, COUNT_OF(modes), argc, argv);
}
