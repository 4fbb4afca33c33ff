#include "tracer.h"

#include "proc.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WATCH_NANOSECONDS = 5 * NANOSECONDS_PER_MILLISECOND,
    EXIT_POLL_NANOSECONDS = 20 * 1000,
    WATCHES_BEFORE_INTERRUPTIBLE = 200,
};

struct job {
    tracer_work *work;
    void *argument;
    pid_t tid;
    bool left_attached;
};

static void *run_job(void *argument)
{
    struct job *job = argument;
    job->tid = gettid();
    job->left_attached = job->work(job->argument);
    return NULL;
}

/* An exec waits for its dead threads to be reaped, and holds a lock that PTRACE_SEIZE waits for. */
static void reap_dead_threads(pid_t pid, int task_directory)
{
    AUTO_CLOSE int directory = openat(task_directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long nanoseconds = now.tv_nsec + WATCH_NANOSECONDS;
    struct timespec deadline = {now.tv_sec + nanoseconds / NANOSECONDS_PER_SECOND,
                                nanoseconds % NANOSECONDS_PER_SECOND};
    return pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT;
}

static struct timespec processor_time(pthread_t thread)
{
    clockid_t clock;
    struct timespec time = {0};
    if (pthread_getcpuclockid(thread, &clock) == 0) {
        clock_gettime(clock, &time);
    }
    return time;
}

/* Ctrl-C waits for the pause to end, unless that takes so long that something must be wrong. */
static void supervise(pthread_t thread, pid_t pid, int task_directory, const sigset_t *usual_mask)
{
    static const int held_throughout[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCHLD};
    long spent = 0;
    for (unsigned watches = 1; !joins_soon(thread); watches++) {
        long spent_before = spent;
        spent = processor_time(thread).tv_nsec;
        if (spent == spent_before) {
            reap_dead_threads(pid, task_directory);
        }
        if (watches == WATCHES_BEFORE_INTERRUPTIBLE) {
            sigset_t held = set_of(held_throughout, COUNT_OF(held_throughout));
            sigorset(&held, &held, usual_mask);
            pthread_sigmask(SIG_SETMASK, &held, NULL);
        }
    }
}

bool tracer_run(pid_t pid, int task_directory, tracer_work *work, void *argument,
                struct error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    /* Only one thread allocates at a time, and a second heap would be set up inside the pause. */
    mallopt(M_ARENA_MAX, 1);

    struct job job = {.work = work, .argument = argument};
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run_job, &job);
    if (!failure) {
        supervise(thread, pid, task_directory, &before);
    }
    /* The join returns a moment before the kernel lets go of the tracees. */
    while (job.left_attached && tgkill(getpid(), job.tid, 0) == 0) {
        sleep_nanoseconds(EXIT_POLL_NANOSECONDS);
    }
    /* tracer_wait may have taken one that was meant for the caller. */
    kill(getpid(), SIGCHLD);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return !failure || error_set_errno(error, "cannot start a thread");
}

void tracer_wait(void)
{
    sigset_t child = set_of((const int[]){SIGCHLD}, 1);
    sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = NANOSECONDS_PER_MILLISECOND});
}
