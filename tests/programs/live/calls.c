/*
 * calls KIND [WORD]...: makes one kind of call over and over until SIGUSR1, never retries it, and
 * checks every result, every byte and every timeout. The words:
 *
 *   timeout=MS  of the waits; 1 by default
 *   storm       another process sends SIGCHLD, which is ignored, every few milliseconds
 *   forks       another thread starts and reaps children
 *   masked      every signal is blocked
 *   worker      the calls are made by a second thread, while the main one computes and naps
 *   idle=N      more threads, which make the pause longer
 *   rounds=N    stop after so many calls
 */
#include "common.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    MILLISECOND = 1000 * 1000,
    SIZE = 512 * 1024,
    PATTERN_PERIOD = 251, /* a prime, so that a byte that is lost or repeated shows */
    LEAST_READ = 8,
    /* What a loaded machine may add to a timeout. */
    LATENESS_ALLOWED = 400 * MILLISECOND,
    /* A socket's timeout is counted in scheduler ticks. */
    TICK = 10 * MILLISECOND,
};

/* Shared with the process at the other end. */
static struct {
    atomic_long rounds, failed, cut_short, wrong_bytes, late, early;
    _Atomic int64_t worst_delay;
} * tally;

static unsigned char pattern[SIZE + PATTERN_PERIOD], incoming[SIZE];
static size_t phase; /* where in the pattern the stream is */
static int ends[2], file, poller, timer_poller, timer;
static long timeout = 1, round_limit;
static char **words;

/* Zero if it is absent, and one if it has no number. */
static long word(const char *name)
{
    for (char **next = words; *next; next++) {
        if (strncmp(*next, name, strlen(name)) == 0) {
            return (*next)[strlen(name)] ? number(*next + strlen(name) + 1) : 1;
        }
    }
    return 0;
}

static bool fork_helper(void)
{
    pid_t parent = getpid();
    if (fork() != 0) {
        return false;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        _exit(0);
    }
    return true;
}

static void check_count(long result, long wanted)
{
    tally->failed += result < 0;
    tally->cut_short += result >= 0 && result != wanted;
}

static void advance(long count)
{
    phase = (phase + (size_t)(count > 0 ? count : 0)) % PATTERN_PERIOD;
}

static void sent(long count)
{
    check_count(count, SIZE);
    advance(count);
}

static void check_bytes(long count)
{
    tally->wrong_bytes += count > 0 && memcmp(incoming, pattern + phase, (size_t)count) != 0;
    advance(count);
}

static void received(long count, long wanted)
{
    check_count(count, wanted);
    check_bytes(count);
}

static void start_reader(void)
{
    if (fork_helper()) {
        for (;;) {
            check_bytes(read(ends[0], incoming, SIZE / 8));
        }
    }
}

static void start_writer(size_t size, unsigned pause_microseconds)
{
    if (fork_helper()) {
        for (;; usleep(pause_microseconds)) {
            advance(write(ends[0], pattern + phase, size));
        }
    }
}

static void open_sockets(void)
{
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
}

static void pipe_to_reader(void)
{
    require(pipe(ends) == 0, "pipe");
    start_reader();
}

static void socket_to_reader(void)
{
    open_sockets();
    start_reader();
}

static void file_to_reader(void)
{
    file = memfd_create("pattern", 0);
    require(write(file, pattern, sizeof(pattern)) == sizeof(pattern), "write");
    socket_to_reader();
}

static void socket_from_writer(void)
{
    open_sockets();
    start_writer(SIZE / 8, 0);
}

static void socket_with_low_water(void)
{
    open_sockets();
    setsockopt(ends[1], SOL_SOCKET, SO_RCVLOWAT, &(int){LEAST_READ}, sizeof(int));
    start_writer(1, 1);
}

static void terminal_with_minimum(void)
{
    struct termios raw = {0};
    cfmakeraw(&raw);
    raw.c_cflag |= CREAD;
    raw.c_cc[VMIN] = LEAST_READ;
    require(openpty(&ends[0], &ends[1], NULL, &raw, NULL) == 0, "openpty");
    start_writer(1, 1);
}

static void open_random(void)
{
    file = open("/dev/urandom", O_RDONLY);
}

static void socket_with_timeout(void)
{
    open_sockets();
    struct timeval limit = {timeout / 1000, timeout % 1000 * 1000};
    setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
}

static void open_pollers(void)
{
    poller = epoll_create1(0);
    timer_poller = epoll_create1(0);
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    epoll_ctl(timer_poller, EPOLL_CTL_ADD, timer, &(struct epoll_event){.events = EPOLLIN});
}

static void split(unsigned char *data, struct iovec parts[3])
{
    parts[0] = (struct iovec){data, SIZE / 2 - 7};
    parts[1] = (struct iovec){data + SIZE / 2 - 7, 7};
    parts[2] = (struct iovec){data + SIZE / 2, SIZE / 2};
}

static FRAME void call_write(void)
{
    sent(write(ends[1], pattern + phase, SIZE));
}

static FRAME void call_writev(void)
{
    struct iovec parts[3];
    split(pattern + phase, parts);
    sent(writev(ends[1], parts, 3));
}

static FRAME void call_send(void)
{
    sent(send(ends[1], pattern + phase, SIZE, 0));
}

static FRAME void call_sendmsg(void)
{
    struct iovec parts[3];
    split(pattern + phase, parts);
    sent(sendmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0));
}

static FRAME void call_sendfile(void)
{
    sent(sendfile(ends[1], file, &(off_t){(off_t)phase}, SIZE));
}

static FRAME void call_recv(void)
{
    received(recv(ends[1], incoming, SIZE, MSG_WAITALL), SIZE);
}

static FRAME void call_recvmsg(void)
{
    struct iovec parts[3];
    split(incoming, parts);
    received(recvmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, MSG_WAITALL),
             SIZE);
}

static FRAME void call_read(void)
{
    received(read(ends[1], incoming, LEAST_READ), LEAST_READ);
}

/* The chance that random bytes end in as many zeros is nil. */
static void check_random(long count)
{
    static const unsigned char zeros[16];
    check_count(count, SIZE);
    tally->wrong_bytes +=
        count == SIZE && !memcmp(incoming + SIZE - sizeof(zeros), zeros, sizeof(zeros));
    memset(incoming, 0, SIZE);
}

static FRAME void call_getrandom(void)
{
    check_random(syscall(SYS_getrandom, incoming, SIZE, 0));
}

static FRAME void call_urandom(void)
{
    check_random(read(file, incoming, SIZE));
}

static void check_timeout(bool timed_out, int64_t start, int64_t imprecision)
{
    int64_t delay = nanoseconds(CLOCK_MONOTONIC) - start - timeout * MILLISECOND;
    tally->failed += !timed_out;
    tally->early += timed_out && delay < -imprecision;
    tally->late += delay > LATENESS_ALLOWED;
    tally->worst_delay = delay > tally->worst_delay ? delay : tally->worst_delay;
}

static FRAME void call_epoll(void)
{
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    check_timeout(epoll_wait(poller, &(struct epoll_event){0}, 1, (int)timeout) == 0, start, 0);
}

/* The second wait times out only if it is made on the first one's descriptor. */
static FRAME void call_two_polls(void)
{
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 3 * MILLISECOND}, NULL);
    call_epoll();
    check_count(epoll_wait(timer_poller, &(struct epoll_event){0}, 1, 5000), 1);
}

static FRAME void call_sigtimedwait(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    struct timespec limit = {timeout / 1000, timeout % 1000 * MILLISECOND};
    check_timeout(sigtimedwait(&set, NULL, &limit) < 0 && errno == EAGAIN, start, 0);
}

static FRAME void call_timed_recv(void)
{
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    check_timeout(recv(ends[1], incoming, 1, 0) < 0 && errno == EAGAIN, start, TICK);
}

static struct io_uring_params ring_layout;
static char *ring;
static struct io_uring_sqe *submission;

static void open_ring(void)
{
    file = (int)syscall(SYS_io_uring_setup, 1, &ring_layout);
    require(file >= 0, "io_uring_setup");
    ring = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, IORING_OFF_SQ_RING);
    submission = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, IORING_OFF_SQES);
}

/* It submits a timer and waits for it, so the completion must be there when it returns. */
static FRAME void call_io_uring(void)
{
    atomic_uint *head = (atomic_uint *)(ring + ring_layout.cq_off.head);
    atomic_uint *tail = (atomic_uint *)(ring + ring_layout.cq_off.tail);
    struct __kernel_timespec limit = {timeout / 1000, timeout % 1000 * MILLISECOND};
    *submission =
        (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&limit, .len = 1};
    ++*(atomic_uint *)(ring + ring_layout.sq_off.tail);
    long result = syscall(SYS_io_uring_enter, file, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    check_count(result == 1 ? (long)(*tail - *head) : result, 1);
    while (*tail == *head) {
        syscall(SYS_io_uring_enter, file, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    }
    ++*head;
}

static struct kind {
    const char *name;
    void (*set_up)(void);
    void (*call)(void);
} kinds[] = {
    {"write", pipe_to_reader, call_write},
    {"writev", pipe_to_reader, call_writev},
    {"send", socket_to_reader, call_send},
    {"sendmsg", socket_to_reader, call_sendmsg},
    {"sendfile", file_to_reader, call_sendfile},
    {"recv", socket_from_writer, call_recv},
    {"recvmsg", socket_from_writer, call_recvmsg},
    {"low-water", socket_with_low_water, call_read},
    {"terminal", terminal_with_minimum, call_read},
    {"getrandom", open_random, call_getrandom},
    {"urandom", open_random, call_urandom},
    {"epoll", open_pollers, call_epoll},
    {"two-polls", open_pollers, call_two_polls},
    {"sigtimedwait", open_pollers, call_sigtimedwait},
    {"timed-recv", socket_with_timeout, call_timed_recv},
    {"io-uring", open_ring, call_io_uring},
};

static void compute(int64_t time)
{
    for (int64_t end = nanoseconds(CLOCK_MONOTONIC) + time; nanoseconds(CLOCK_MONOTONIC) < end;) {
    }
}

static void *start_children(void *unused)
{
    for (;; wait(NULL)) {
        if (fork() == 0) {
            usleep(1000);
            _exit(0);
        }
    }
    return unused;
}

static bool is_cued(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGUSR1) || (round_limit && tally->rounds >= round_limit);
}

static void *make_calls(void *argument)
{
    const struct kind *kind = argument;
    puts("ready");
    do {
        compute(MILLISECOND / 10);
        kind->call();
        tally->rounds++;
    } while (!is_cued());
    printf("rounds %ld\nfailed %ld, short %ld, wrong bytes %ld, late %ld, early %ld\n",
           tally->rounds, tally->failed, tally->cut_short, tally->wrong_bytes, tally->late,
           tally->early);
    printf("worst delay %.1f ms\n", (double)tally->worst_delay / MILLISECOND);
    printf("disturbed %ld\ndone\n",
           tally->failed + tally->cut_short + tally->wrong_bytes + tally->late + tally->early);
    _exit(0);
}

static void run(struct kind *kind)
{
    pid_t self = getpid();
    if (word("storm") && fork_helper()) {
        while (kill(self, SIGCHLD) == 0) {
            usleep(3000);
        }
    }
    kind->set_up();
    for (long count = word("idle"); count > 0; count--) {
        start_thread("idle", idle, NULL);
    }
    if (word("forks")) {
        start_thread("forks", start_children, NULL);
    }
    if (!word("worker")) {
        make_calls(kind);
    }
    start_thread("worker", make_calls, kind);
    for (;; usleep(200)) {
        compute(MILLISECOND / 5);
    }
}

int main(int argc, char **argv)
{
    words = argv + (argc > 1 ? 2 : 1);
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigset_t blocked = cue_signal();
    if (word("masked")) {
        sigfillset(&blocked);
    }
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    timeout = word("timeout") ? word("timeout") : timeout;
    round_limit = word("rounds");
    tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (size_t index = 0; index < sizeof(pattern); index++) {
        pattern[index] = (unsigned char)(index % PATTERN_PERIOD);
    }
    for (size_t index = 0; index < COUNT_OF(kinds) && argc > 1; index++) {
        if (strcmp(kinds[index].name, argv[1]) == 0) {
            run(&kinds[index]);
        }
    }
    fputs("unknown kind\n", stderr);
    return 2;
}
