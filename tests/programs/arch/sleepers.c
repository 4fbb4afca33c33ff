/* sleepers [abort]: three threads that wait for ever in functions that never return. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;
static pthread_barrier_t started;

NOINLINE static void wait_in_epoll(void)
{
    struct epoll_event events[8];
    int poll = epoll_create1(0);
    pthread_barrier_wait(&started);
    while (epoll_wait(poll, events, 8, -1) < 8) {
        sink++;
    }
}

NOINLINE static void descend(int depth)
{
    if (depth > 0) {
        descend(depth - 1);
    } else {
        wait_in_epoll();
    }
    sink += depth;
}

static void *poller(void *argument)
{
    for (;;) {
        descend(3 + sink);
    }
    return argument;
}

NOINLINE static void wait_on_condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(&started);
    for (;;) {
        pthread_cond_wait(&condition, &mutex);
    }
}

static void *waiter(void *argument)
{
    wait_on_condition();
    return argument;
}

NOINLINE static void join_forever(pthread_t thread)
{
    pthread_barrier_wait(&started);
    puts("ready");
    fflush(stdout);
    for (;;) {
        pthread_join(thread, NULL);
    }
}

/* GCC moves each abort far away, next to the others, and the three frames differ in size. */
#define CHECKER(name, size)                                                                        \
    NOINLINE static void name(int count)                                                           \
    {                                                                                              \
        char text[size];                                                                           \
        sink += snprintf(text, sizeof(text), "%d", count) - 1;                                     \
        if (count > 1) {                                                                           \
            abort();                                                                               \
        }                                                                                          \
    }

CHECKER(check_first, 24)
CHECKER(check_second, 200)
CHECKER(check_third, 72)

int main(int argc, char **argv)
{
    pthread_t threads[2];
    check_first(sink);
    check_third(sink);
    check_second(argc);
    pthread_barrier_init(&started, NULL, 3);
    pthread_create(&threads[0], NULL, poller, argv);
    pthread_create(&threads[1], NULL, waiter, argv);
    join_forever(threads[0]);
}
