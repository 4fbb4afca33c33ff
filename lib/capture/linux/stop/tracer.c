/* btsnap's side of the tracer: starting it, and handing it work. */
#include "capture/linux/stop/sleeps.h"
#include "capture/linux/stop/tracer_state.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_SIZE = 8 * MIB,
    CARRIER_STACK_SIZE = 64 * KIB,
    CHECK_PERIOD = 10 * NANOSECONDS_PER_MILLISECOND,
    CHECKS_BEFORE_INTERRUPTIBLE = 100,
    /* Most calls are finished by then, and the next btsnap finds the threads untraced. */
    FINISH_PATIENCE = 20 * NANOSECONDS_PER_MILLISECOND,
    STATUS_SIGNAL_BASE = 128,
};

static struct tracer tracer;
static pthread_t carrier;
static bool is_started, must_be_thread;
static _Thread_local bool is_tracer;

/* The memory that they share may be in any state, so btsnap ends as the tracer did. */
static _Noreturn void share_fate(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(status));
        signal(WTERMSIG(status), SIG_DFL);
        pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status));
}

/*
 * As with vfork, the new process borrows a thread's stack and thread-local storage while that
 * thread does nothing. Its exit sends no signal, so that only this wait can collect it.
 */
static void *carry(UNUSED void *argument)
{
    is_tracer = true;
    char *stack = (char *)__builtin_frame_address(0) - CARRIER_STACK_SIZE;
    tracer.is_process = !must_be_thread;
    pid_t pid = must_be_thread ? -1
                               : clone(tracer_main, stack,
                                       CLONE_VM | CLONE_FILES | CLONE_FS | CLONE_PARENT_SETTID,
                                       &tracer, &tracer.pid);
    if (pid < 0) {
        tracer.is_process = false;
        tracer_main(&tracer);
        return NULL;
    }
    int status = 0;
    while (syscall(SYS_wait4, pid, &status, __WALL, NULL) < 0 && errno == EINTR) {
    }
    if (status != 0) {
        share_fate(status);
    }
    return NULL;
}

static void join(void)
{
    enum { EXIT_POLL_PERIOD = 20 * 1000 };
    pthread_join(carrier, NULL);
    /* A join returns a moment before the kernel lets go of a thread's tracees. */
    while (!tracer.is_process && syscall(SYS_tgkill, getpid(), tracer.tid, 0) == 0) {
        sleep_nanoseconds(EXIT_POLL_PERIOD);
    }
    sem_destroy(&tracer.progress);
    sleeps_clear();
    is_started = false;
    tracer.pid = 0;
}

static void send_signal(int number)
{
    syscall(SYS_tgkill, tracer.is_process ? tracer.tid : getpid(), tracer.tid, number);
}

static bool start(struct tracer_job job, struct error *error)
{
    tracer = (struct tracer){.state = TRACER_BUSY, .job = job, .parent = getpid()};
    sem_init(&tracer.progress, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    errno = pthread_create(&carrier, &attributes, carry, NULL);
    is_started = errno == 0;
    pthread_attr_destroy(&attributes);
    return is_started || error_set_errno(error, "cannot start a thread");
}

/* False if the tracer is on its way out. */
static bool hand_over(struct tracer_job job)
{
    enum tracer_state idle = TRACER_IDLE;
    tracer.job = job;
    if (!atomic_compare_exchange_strong(&tracer.state, &idle, TRACER_BUSY)) {
        return false;
    }
    send_signal(TRACER_WAKE_SIGNAL);
    return true;
}

static bool makes_progress_within(uint64_t time)
{
    struct timespec deadline = timespec_of(clock_nanoseconds(CLOCK_REALTIME) + time);
    return sem_timedwait(&tracer.progress, &deadline) == 0;
}

/* Ctrl-C waits for the pause to end, unless that takes so long that something must be wrong. */
static void allow_interruption(const sigset_t *usual_mask)
{
    static const int still_held[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCHLD};
    sigset_t held = *usual_mask;
    for (size_t index = 0; index < COUNT_OF(still_held); index++) {
        sigaddset(&held, still_held[index]);
    }
    pthread_sigmask(SIG_SETMASK, &held, NULL);
}

static void await_job(const sigset_t *usual_mask)
{
    unsigned signalled_attach = 0;
    for (unsigned checks = 1; tracer.state == TRACER_BUSY; checks++) {
        unsigned attach = tracer.attach_count;
        if (!makes_progress_within(CHECK_PERIOD) && attach % 2 == 1 &&
            attach == tracer.attach_count && attach != signalled_attach) {
            send_signal(TRACER_REAP_SIGNAL);
            signalled_attach = attach;
        }
        if (checks == CHECKS_BEFORE_INTERRUPTIBLE) {
            allow_interruption(usual_mask);
        }
    }
}

static bool run_job(struct tracer_job job, struct error *error)
{
    sigset_t all;
    sigset_t usual_mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual_mask);
    if (is_started && !hand_over(job)) {
        join();
    }
    bool runs = is_started || start(job, error);
    if (runs) {
        await_job(&usual_mask);
    }
    pthread_sigmask(SIG_SETMASK, &usual_mask, NULL);
    return runs;
}

bool tracer_run(pid_t pid, tracer_work *work, void *argument, bool will_recur, struct error *error)
{
    if (is_tracer) {
        work(argument);
        return true;
    }
    struct tracer_job job = {pid, work, argument, will_recur};
    if (!run_job(job, error)) {
        return false;
    }
    must_be_thread = must_be_thread || tracer.is_denied;
    return !tracer.is_denied || run_job(job, error);
}

void tracer_finish(void)
{
    if (!is_started) {
        return;
    }
    struct error unused;
    if (tracer.state != TRACER_ENDING && tracer.job.will_recur) {
        run_job((struct tracer_job){0}, &unused);
    }
    uint64_t deadline = monotonic_nanoseconds() + FINISH_PATIENCE;
    while (tracer.state != TRACER_ENDING &&
           (!tracer.is_process || monotonic_nanoseconds() < deadline)) {
        makes_progress_within(CHECK_PERIOD);
    }
    if (tracer.state == TRACER_ENDING) {
        join();
    }
}

pid_t tracer_pid(void)
{
    return tracer.pid;
}
