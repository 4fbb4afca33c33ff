#include "capture/linux/stop/tracer.h"

#include "capture/linux/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WATCH_NANOSECONDS = 10 * NANOSECONDS_PER_MILLISECOND,
    EXIT_POLL_NANOSECONDS = 20 * 1000,
    WATCHES_BEFORE_INTERRUPTIBLE = 100,
};

struct tracer {
    void (*body)(void *);
    void *argument;
    sigset_t usual_mask;
    pid_t tid;
    bool spent;
    _Atomic pid_t traced; /* zero between pieces of work */
    atomic_uint works_begun;
};

static _Thread_local struct tracer *this_tracer;

static void *run_tracer(void *argument)
{
    this_tracer = argument;
    this_tracer->tid = gettid();
    pthread_sigmask(SIG_SETMASK, &this_tracer->usual_mask, NULL);
    this_tracer->body(this_tracer->argument);
    return NULL;
}

/* An exec waits for its dead threads to be reaped, and holds a lock that PTRACE_SEIZE waits for. */
static void reap_dead_threads(pid_t pid)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct pid_list tids = {0};
    proc_list(directory, &tids);
    for (size_t index = 0; index < tids.count; index++) {
        /* Look first: a tracer's wait also collects stops, whatever it asks for. */
        siginfo_t info = {0};
        id_t tid = (id_t)tids.items[index];
        int flags = WEXITED | WNOHANG | __WALL;
        if (tid != (id_t)pid && waitid(P_PID, tid, &info, flags | WNOWAIT) == 0 &&
            info.si_pid != 0 && info.si_code != CLD_TRAPPED) {
            waitid(P_PID, tid, &info, flags);
        }
    }
    VECTOR_DEINIT(&tids);
}

static sigset_t set_of(const int *signals, size_t count)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t index = 0; index < count; index++) {
        sigaddset(&set, signals[index]);
    }
    return set;
}

static bool joins_soon(pthread_t thread)
{
    struct timespec deadline = timespec_of(clock_nanoseconds(CLOCK_REALTIME) + WATCH_NANOSECONDS);
    return pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT;
}

static uint64_t processor_time(pthread_t thread)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? clock_nanoseconds(clock) : 0;
}

static void block_signals(sigset_t *before)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, before);
}

/* Ctrl-C waits for the pause to end, unless that takes so long that something must be wrong. */
static void allow_interruption(const struct tracer *tracer)
{
    static const int still_held[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCHLD};
    sigset_t held = set_of(still_held, COUNT_OF(still_held));
    sigorset(&held, &held, &tracer->usual_mask);
    pthread_sigmask(SIG_SETMASK, &held, NULL);
}

static void supervise(pthread_t thread, struct tracer *tracer)
{
    unsigned work = 0;
    unsigned watches = 0;
    uint64_t used = 0;
    while (!joins_soon(thread)) {
        pid_t traced = tracer->traced;
        if (!traced || tracer->works_begun != work) {
            work = tracer->works_begun;
            watches = 0;
            block_signals(NULL);
        }
        uint64_t used_before = used;
        used = processor_time(thread);
        if (traced && used == used_before) {
            reap_dead_threads(traced);
        }
        if (++watches == WATCHES_BEFORE_INTERRUPTIBLE) {
            allow_interruption(tracer);
        }
    }
}

bool tracer_host(void (*body)(void *), void *argument, struct error *error)
{
    struct tracer tracer = {.body = body, .argument = argument};
    block_signals(&tracer.usual_mask);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run_tracer, &tracer);
    if (!failure) {
        supervise(thread, &tracer);
    }
    /* The join returns a moment before the kernel lets go of the tracees. */
    while (tracer.spent && tgkill(getpid(), tracer.tid, 0) == 0) {
        sleep_nanoseconds(EXIT_POLL_NANOSECONDS);
    }
    pthread_sigmask(SIG_SETMASK, &tracer.usual_mask, NULL);
    errno = failure;
    return !failure || error_set_errno(error, "cannot start a thread");
}

bool tracer_is_spent(void)
{
    return this_tracer && this_tracer->spent;
}

struct job {
    pid_t pid;
    tracer_work *work;
    void *argument;
};

static void run_job(void *argument)
{
    const struct job *job = argument;
    struct tracer *tracer = this_tracer;
    block_signals(NULL);
    tracer->works_begun++;
    tracer->traced = job->pid;
    tracer->spent = job->work(job->argument);
    tracer->traced = 0;
    /* tracer_wait may have taken one that the caller is waiting for. */
    if (sigismember(&tracer->usual_mask, SIGCHLD)) {
        kill(getpid(), SIGCHLD);
    }
    if (!tracer->spent) {
        pthread_sigmask(SIG_SETMASK, &tracer->usual_mask, NULL);
    }
}

bool tracer_run(pid_t pid, tracer_work *work, void *argument, struct error *error)
{
    struct job job = {pid, work, argument};
    if (!this_tracer) {
        return tracer_host(run_job, &job, error);
    }
    run_job(&job);
    return !this_tracer->spent || error_set(error, "a thread of process %d did not stop", pid);
}

void tracer_wait(void)
{
    sigset_t child = set_of((const int[]){SIGCHLD}, 1);
    sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = NANOSECONDS_PER_MILLISECOND});
}
