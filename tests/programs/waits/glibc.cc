// Threads that wait in glibc and libstdc++. Each is named after its part.
#include <cstdio>
#include <cstring>
#include <ctime>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

namespace server
{
struct {
    long requests[5];
    pthread_mutex_t lock;
} state;
pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER, being_read = PTHREAD_RWLOCK_INITIALIZER;
pthread_once_t once = PTHREAD_ONCE_INIT, other_once = PTHREAD_ONCE_INIT;
} // namespace server

using namespace server;
using Work = void (*)();
static sem_t arrived;
static pthread_mutex_t *shared;
static pthread_t holder;
static int ends[2];

static void arrive()
{
    sem_post(&arrived);
}

[[noreturn]] static void stay()
{
    arrive();
    for (;;) {
        pause();
    }
}

static pthread_t start(const char *name, Work work)
{
    pthread_t thread;
    pthread_create(
        &thread, nullptr, [](void *call) -> void * { return ((Work)call)(), nullptr; },
        (void *)work);
    pthread_setname_np(thread, name);
    sem_wait(&arrived);
    return thread;
}

static const timespec *far_off()
{
    static timespec when;
    when.tv_sec = time(nullptr) + 10000;
    return &when;
}

__attribute__((noipa)) static int load_settings()
{
    stay();
}

__attribute__((noipa)) static int settings()
{
    static int value = load_settings();
    return value;
}

static void kinds()
{
    holder = start("holder", [] {
        pthread_mutex_lock(&state.lock);
        pthread_rwlock_wrlock(&written);
        pthread_rwlock_rdlock(&being_read);
        stay();
    });
    start("mutex", [] { arrive(), pthread_mutex_lock(&state.lock); });
    start("reader", [] { arrive(), pthread_rwlock_rdlock(&written); });
    start("writer", [] { arrive(), pthread_rwlock_wrlock(&written); });
    start("timed-writer", [] { arrive(), pthread_rwlock_timedwrlock(&written, far_off()); });
    start("after-reader", [] { arrive(), pthread_rwlock_wrlock(&being_read); });
    start("joiner", [] { arrive(), pthread_join(holder, nullptr); });
    start("once-runner", [] { pthread_once(&once, stay); });
    start("bystander", [] { pthread_once(&other_once, stay); });
    start("once", [] { arrive(), pthread_once(&once, stay); });
    start("constructor", [] { settings(); });
    start("static", [] { arrive(), settings(); });
}

static void sleepers()
{
    start("futex", [] {
        static sem_t never;
        sem_init(&never, 0, 0), arrive(), sem_timedwait(&never, far_off());
    });
    start("poll", [] { arrive(), poll(nullptr, 0, 10000000); });
    start("clock_nanosleep", [] { arrive(), sleep(10000); });
}

static void mutex_and_pipe()
{
    pipe(ends);
    holder = start("reader", [] {
        char byte;
        pthread_mutex_lock(&state.lock), arrive(), read(ends[0], &byte, 1);
    });
    start("writer", [] { arrive(), pthread_mutex_lock(&state.lock), write(ends[1], "", 1); });
    puts("ready");
    pthread_join(holder, nullptr);
}

// Two processes take two mutexes in opposite orders.
static void shared_mutexes(bool timed)
{
    shared = (pthread_mutex_t *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared[0], &attributes);
    pthread_mutex_init(&shared[1], &attributes);
    pthread_mutex_lock(&shared[0]);
    pipe(ends);
    if (fork() == 0) {
        pthread_mutex_lock(&shared[1]);
        write(ends[1], "", 1);
        pthread_mutex_lock(&shared[0]);
    }
    char byte;
    read(ends[0], &byte, 1);
    puts("ready");
    timed ? pthread_mutex_timedlock(&shared[1], far_off()) : pthread_mutex_lock(&shared[1]);
}

int main(int, char **argv)
{
    setbuf(stdout, nullptr);
    sem_init(&arrived, 0, 0);
    if (!strcmp(argv[1], "kinds")) {
        kinds();
    } else if (!strcmp(argv[1], "sleepers")) {
        sleepers();
    } else if (!strcmp(argv[1], "mutex-and-pipe")) {
        mutex_and_pipe();
    } else {
        shared_mutexes(!strcmp(argv[1], "shared-timed"));
    }
    puts("ready");
    stay();
}
