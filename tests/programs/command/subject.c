/* subject NAME: the things that a test suite's programs do. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static int *volatile wild = (int *)16;
static sigjmp_buf recovery;
static pthread_barrier_t together;
static volatile sig_atomic_t received;

static KEPT int fault(void)
{
    *wild = 1;
    return 0;
}

static KEPT int hang(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
        pause();
    }
}

static void *fault_together(void *unused)
{
    pthread_barrier_wait(&together);
    fault();
    return unused;
}

static int fault_in_threads(void)
{
    pthread_t threads[4];
    pthread_barrier_init(&together, NULL, 4);
    for (int i = 0; i < 4; i++) {
        pthread_create(&threads[i], NULL, fault_together, NULL);
    }
    return pthread_join(threads[0], NULL);
}

static int give_up(void)
{
    abort();
}

static void recover(int number)
{
    siglongjmp(recovery, number);
}

static int handle_faults(void)
{
    signal(SIGSEGV, recover);
    for (volatile int i = 0; i < 100; i++) {
        if (sigsetjmp(recovery, 1) == 0) {
            fault();
        }
    }
    return 7;
}

/* As a crash reporter does: the instruction runs again, with no handler. */
static void step_aside(int number)
{
    signal(number, SIG_DFL);
}

static int report_then_fault(void)
{
    signal(SIGSEGV, step_aside);
    return fault() + 1;
}

static long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A timer sends signals that are ignored, far more often than the waits' limit. */
static int wait_through_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGWINCH, SIGUSR1, SIGCONT};
    signal(SIGUSR1, SIG_IGN);
    int events = epoll_create1(0);
    for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++) {
        timer_t timer;
        struct timespec often = {.tv_nsec = 10 * 1000 * 1000};
        timer_create(CLOCK_MONOTONIC,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = numbers[i]},
                     &timer);
        timer_settime(timer, 0, &(struct itimerspec){often, often}, NULL);
        long start = milliseconds();
        int result = epoll_wait(events, &(struct epoll_event){0}, 1, 100);
        printf("%s%s\n", result == 0 ? "timed out" : strerror(errno),
               milliseconds() - start < 100 ? " early" : "");
        timer_delete(timer);
    }
    return 0;
}

static void count_signal(int number)
{
    (void)number;
    received++;
}

static int interrupt_wait(void)
{
    signal(SIGALRM, count_signal);
    ualarm(50 * 1000, 50 * 1000);
    int result = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
    return result == -1 && errno == EINTR ? 0 : 1;
}

/* Exits with the number of interrupts that came before a SIGTERM. */
static int count_interrupts(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int count = 0;
    int number = SIGINT;
    for (puts("ready"); fflush(stdout) == 0 && sigwait(&signals, &number) == 0 && number == SIGINT;
         puts("interrupted")) {
        count++;
    }
    return count;
}

static KEPT int spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 4) {
    }
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } actions[] = {
        {"fault", fault},
        {"hang", hang},
        {"threads", fault_in_threads},
        {"abort", give_up},
        {"handled", handle_faults},
        {"reported", report_then_fault},
        {"ignored", wait_through_signals},
        {"alarm", interrupt_wait},
        {"interrupts", count_interrupts},
        {"spin", spin},
    };
    for (size_t i = 0; argc == 2 && i < sizeof(actions) / sizeof(actions[0]); i++) {
        if (strcmp(argv[1], actions[i].name) == 0) {
            exit(actions[i].run());
        }
    }
    return 0;
}
