/*
 * waits SCENARIO: blocks threads on mutexes, and on things that only look like them. Each thread is
 * named for what it does; "holder" owns whatever is owned.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NORMAL, RECURSIVE, CHECKED, ADAPTIVE, ROBUST, PRIORITY, SHARED, TIMED, KIND_COUNT };
static const char *const kind_names[] = {"normal", "recursive", "checked", "adaptive",
                                         "robust", "priority",  "shared",  "timed"};
static pthread_mutex_t mutexes[KIND_COUNT];
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t shelf = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t started;

struct job {
    const char *name;
    void (*run)(void *argument);
    void *argument;
};

/* A core has no thread names, so they are printed too. */
static void take_name(const char *name)
{
    prctl(PR_SET_NAME, name);
    printf("%d %s\n", gettid(), name);
}

static void *run_job(void *pointer)
{
    struct job job = *(struct job *)pointer;
    take_name(job.name);
    sem_post(&started);
    job.run(job.argument);
    return NULL;
}

static pthread_t start(const char *name, void (*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_job, &(struct job){name, run, argument});
    sem_wait(&started);
    return thread;
}

static void lock(void *mutex)
{
    pthread_mutex_lock(mutex);
}

static void lock_with_limit(void *mutex)
{
    pthread_mutex_timedlock(mutex, &(struct timespec){.tv_sec = time(NULL) + 3600});
}

static void initialize(pthread_mutex_t *mutex, int kind)
{
    static const int types[KIND_COUNT] = {[RECURSIVE] = PTHREAD_MUTEX_RECURSIVE,
                                          [CHECKED] = PTHREAD_MUTEX_ERRORCHECK,
                                          [ADAPTIVE] = PTHREAD_MUTEX_ADAPTIVE_NP};
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, types[kind]);
    pthread_mutexattr_setrobust(&attributes, kind == ROBUST);
    pthread_mutexattr_setprotocol(&attributes, kind == PRIORITY ? PTHREAD_PRIO_INHERIT : 0);
    pthread_mutexattr_setpshared(&attributes, kind == SHARED);
    pthread_mutex_init(mutex, &attributes);
}

static void await_signal(void *waiting)
{
    pthread_mutex_lock(&guard);
    sem_post(waiting);
    for (;;) {
        pthread_cond_wait(&condition, &guard);
    }
}

static void every_kind(void)
{
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        initialize(&mutexes[kind], kind);
        pthread_mutex_lock(&mutexes[kind]);
        start(kind_names[kind], kind == TIMED ? lock_with_limit : lock, &mutexes[kind]);
    }
    static sem_t waiting;
    sem_init(&waiting, 0, 0);
    start("signalled", await_signal, &waiting);
    sem_wait(&waiting);
    pthread_mutex_lock(&guard);
    pthread_cond_signal(&condition);
}

static void wait_on_word(void *word)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 2, NULL);
}

static void read_shelf(void *rwlock)
{
    pthread_rwlock_rdlock(rwlock);
}

static void write_shelf(void *rwlock)
{
    pthread_rwlock_wrlock(rwlock);
}

static void lock_stream(void *stream)
{
    flockfile(stream);
}

/* In its second round, a barrier for two waits on the value 2. */
static void meet_twice(void *meeting)
{
    pthread_barrier_wait(meeting);
    pthread_barrier_wait(meeting);
}

static void impostors(void)
{
    /* Byte for byte a mutex that this thread holds. */
    static pthread_mutex_t copy;
    pthread_mutex_lock(&guard);
    memcpy(&copy, &guard, sizeof(copy));
    copy.__data.__lock = 2;
    start("copy", wait_on_word, &copy);

    pthread_rwlock_wrlock(&shelf);
    start("reader", read_shelf, &shelf);
    start("writer", write_shelf, &shelf);
    flockfile(stderr);
    start("stream", lock_stream, stderr);
    pthread_barrier_init(&barrier, NULL, 2);
    start("barrier", meet_twice, &barrier);
    pthread_barrier_wait(&barrier);
}

static void lock_in_turn(void *first)
{
    size_t index = (size_t)((pthread_mutex_t *)first - mutexes);
    pthread_mutex_lock(first);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&mutexes[(index + 1) % 3]);
}

static void cycle(void)
{
    pthread_barrier_init(&barrier, NULL, 4);
    start("first", lock_in_turn, &mutexes[0]);
    start("second", lock_in_turn, &mutexes[1]);
    start("third", lock_in_turn, &mutexes[2]);
    pthread_barrier_wait(&barrier);
}

static void lock_twice(void *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_lock(mutex);
}

static void absent_owners(void)
{
    pthread_join(start("gone", lock, &guard), NULL);
    start("orphaned", lock, &guard);

    pthread_mutex_t *shared = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    initialize(shared, SHARED);
    pthread_mutex_lock(shared);
    start("mapped", lock, shared);
}

/* Never holds two at once, so no moment has a cycle. */
static void contend(void *unused)
{
    (void)unused;
    for (unsigned turn = 0;; turn++) {
        pthread_mutex_lock(&mutexes[turn % 2]);
        usleep(20);
        pthread_mutex_unlock(&mutexes[turn % 2]);
    }
}

static void contention(void)
{
    for (int i = 0; i < 6; i++) {
        start("contender", contend, NULL);
    }
}

static void self(void)
{
    start("twice", lock_twice, &guard);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*set_up)(void);
    } scenarios[] = {{"kinds", every_kind},     {"impostors", impostors},   {"cycle", cycle},
                     {"absent", absent_owners}, {"contention", contention}, {"self", self}};
    take_name("holder");
    sem_init(&started, 0, 0);
    for (size_t i = 0; argc == 2 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].set_up();
            puts("ready");
            fflush(stdout);
            pause();
        }
    }
    return 2;
}
