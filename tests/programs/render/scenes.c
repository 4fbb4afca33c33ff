/* scenes NAME [COUNT]: a process in one of the states that btrender has to show. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { DEPTH = 20, THREAD_STACK_SIZE = 256 * 1024 };

static atomic_int arrived;
static volatile int sink;
static int *volatile nowhere;
static pthread_mutex_t locks[] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_locked;

static KEPT void park(void)
{
    arrived++;
    while (sink >= 0) {
        pause();
    }
}

static inline __attribute__((always_inline)) void inlined_wait(void)
{
    park();
    sink++;
}

/* The tables hide the recursion from the optimizer. */
static void ping(int depth);
static void pong(int depth);
static void (*volatile const PLAYERS[])(int) = {ping, pong};

static KEPT void ping(int depth)
{
    if (depth == 0) {
        inlined_wait();
    } else {
        PLAYERS[1](depth);
    }
    sink++;
}

static KEPT void pong(int depth)
{
    PLAYERS[0](depth - 1);
    sink += 2;
}

static void *recursing_worker(void *argument)
{
    ping(DEPTH);
    return argument;
}

static void *idle_worker(void *argument)
{
    inlined_wait();
    return argument;
}

static void handle_signal(int signal)
{
    park();
    sink += signal;
}

static void *signalled_worker(void *argument)
{
    struct sigaction action = {.sa_handler = handle_signal};
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    return argument;
}

static void *locking_worker(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_locked);
    arrived++;
    pthread_mutex_lock(first == &locks[0] ? &locks[1] : &locks[0]);
    return first;
}

static void *busy_worker(void *argument)
{
    arrived++;
    for (volatile unsigned turns = 0; sink >= 0; turns++) {
    }
    return argument;
}

static int start(const char *name, void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    if (pthread_create(&thread, &attributes, function, argument) != 0) {
        exit(1);
    }
    pthread_setname_np(thread, name);
    return 1;
}

static KEPT void write_to_null(void)
{
    *nowhere = 1;
}

static KEPT void check_invariant(void)
{
    assert(nowhere);
}

static void handle_crash(int signal)
{
    sink = signal;
    abort();
}

static KEPT void crash(const char *scene)
{
    if (strcmp(scene, "null") == 0) {
        write_to_null();
    } else if (strcmp(scene, "assert") == 0) {
        check_invariant();
    } else if (strcmp(scene, "handled") == 0) {
        signal(SIGSEGV, handle_crash);
        write_to_null();
    } else if (strcmp(scene, "overflow") == 0) {
        ping(-1);
    }
    sink++;
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 3;
    int started = 0;
    crash(scene);
    if (strcmp(scene, "deadlock") == 0) {
        pthread_barrier_init(&both_locked, NULL, 2);
        started += start("left", locking_worker, &locks[0]);
        started += start("right", locking_worker, &locks[1]);
    } else {
        started += start("idle", idle_worker, NULL);
        started += start("signalled", signalled_worker, NULL);
        for (long index = 0; index < count; index++) {
            started += start("recursing", recursing_worker, NULL);
        }
    }
    if (strcmp(scene, "busy") == 0) {
        started += start("busy", busy_worker, NULL);
    }
    if (strcmp(scene, "hostile") == 0) {
        started += start("\033[2J;\n\xff<&\" 7", idle_worker, NULL);
    }
    while (arrived < started) {
        usleep(1000);
    }
    puts("ready");
    fflush(stdout);
    park();
    return 0;
}
