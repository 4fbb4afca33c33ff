/* Waits in calls that a stop would disturb, never retries, and on SIGUSR1 says how they went. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>

static volatile int disturbed, expired, room = 4;

/* alloca makes the walk need the frame pointer, which only a stop reveals. */
__attribute__((noinline)) static int wait_for(int poller, int milliseconds)
{
    struct epoll_event *events = alloca((size_t)room * sizeof(*events));
    int result = epoll_wait(poller, events, 1, milliseconds);
    disturbed += result != 0;
    return result;
}

static void *wait_long(void *argument)
{
    disturbed += wait_for(epoll_create1(0), -1) == 0;
    return argument;
}

static void *wait_often(void *argument)
{
    for (int poller = epoll_create1(0);; expired++) {
        wait_for(poller, 1);
    }
    return argument;
}

int main(void)
{
    pthread_t thread;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    pthread_create(&thread, NULL, wait_long, NULL);
    pthread_create(&thread, NULL, wait_often, NULL);
    while (expired < 20) {
        sched_yield();
    }
    puts("ready");
    fflush(stdout);
    disturbed += sigtimedwait(&set, NULL, &(struct timespec){.tv_sec = 600}) != SIGUSR1;
    printf("disturbed %d\n", disturbed);
    return 0;
}
