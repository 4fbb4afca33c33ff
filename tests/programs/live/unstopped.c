/* Threads that must be read without a stop, and whose stacks are hard to find or to walk. */
#include "common.h"

#include <alloca.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { LONG_WAIT = 600 * 1000, MERGED_COUNT = 8, MERGED_SIZE = 1024 * 1024, GUARD_INSTALL = 102 };

static char outgoing[4 * 1024 * 1024];
static volatile int event_count = 64;

/* The array's size is unknown, so only the frame pointer leads to the caller. */
static FRAME int wait_with_array(int count)
{
    struct epoll_event *events = alloca((size_t)count * sizeof(*events));
    return epoll_wait(epoll_create1(0), events, count, LONG_WAIT);
}

static FRAME void *in_array(void *unused)
{
    printf("array wait returned %d\n", wait_with_array(event_count));
    return unused;
}

static FRAME void *in_send(void *unused)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    printf("send returned %zd\n", send(ends[0], outgoing, sizeof(outgoing), 0));
    return unused;
}

static FRAME void *in_epoll(void *unused)
{
    printf("wait returned %d\n",
           epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, LONG_WAIT));
    return unused;
}

static void frames(const char *unused)
{
    (void)unused;
    start_thread("array", in_array, NULL);
    start_thread("send", in_send, NULL);
    start_thread("epoll", in_epoll, NULL);
    puts("ready");
    idle(NULL);
}

/* As from glibc 2.42 on: the guards are no mappings, so the stacks lie in one. */
static void merged(const char *unused)
{
    (void)unused;
    char *stacks = mmap(NULL, MERGED_COUNT * MERGED_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    for (char *stack = stacks; stack < stacks + MERGED_COUNT * MERGED_SIZE; stack += MERGED_SIZE) {
        madvise(stack, (size_t)getpagesize(), GUARD_INSTALL); /* Linux has it from 6.13 on */
        pthread_attr_t attributes;
        pthread_t thread;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stack, MERGED_SIZE);
        require(pthread_create(&thread, &attributes, in_epoll, NULL) == 0, "pthread_create");
        pthread_setname_np(thread, "epoll");
    }
    puts("ready");
    idle(NULL);
}

/* The second child lives until it is killed. */
static void *start_children(void *unused)
{
    if (fork() == 0) {
        _exit(0);
    }
    wait(NULL);
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        printf("ready %d\n", getpid());
    }
    return idle(unused);
}

/* It never sleeps, and always has a child that has only just started. */
static void *start_children_busily(void *unused)
{
    for (unsigned count = 0;; count++) {
        if (fork() == 0) {
            usleep(100 * 1000);
            _exit(0);
        }
        if (count == 0) {
            puts("ready");
        } else {
            while (waitpid(-1, NULL, WNOHANG) == 0) {
            }
        }
    }
    return unused;
}

static void wait_beside(void *(*other)(void *), const char *milliseconds)
{
    start_thread("parent", other, NULL);
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    int result =
        epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, (int)number(milliseconds));
    printf("done %d %d\n", result, (int)((nanoseconds(CLOCK_MONOTONIC) - start) / 1000000));
}

static void parent(const char *milliseconds)
{
    wait_beside(start_children, milliseconds);
}

static void busy_parent(const char *milliseconds)
{
    wait_beside(start_children_busily, milliseconds);
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"frames", frames}, {"merged", merged}, {"parent", parent}, {"busy-parent", busy_parent}};
    return run_mode(modes, COUNT_OF(modes), argc, argv);
}
