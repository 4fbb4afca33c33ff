/* The tracer's own side: it does btsnap's work, and between times serves its tracees' stops. */
#include "capture/linux/process/refusal.h"
#include "capture/linux/stop/guard.h"
#include "capture/linux/stop/repair.h"
#include "capture/linux/stop/sleeps.h"
#include "capture/linux/stop/tracer_state.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* How many stops it serves before it checks for jobs and deadlines again. */
    EVENT_BATCH = 64,
    /* As a thread it shares SIGCHLD with btsnap, so it cannot count on getting it. */
    POLL_PERIOD = NANOSECONDS_PER_MILLISECOND,
    LONGEST_WAIT = NANOSECONDS_PER_SECOND,
    /* Where close_range is lacking: btsnap's output and all that it inherited lie below this. */
    LOW_DESCRIPTORS = 1024,
};

static struct {
    struct tracer *shared;
    const struct tracer_watcher *watcher;
    size_t attached_count;
    bool has_watched; /* so there is no telling how many are attached */
    bool has_guards;  /* threads that are attached, and were not told to stop */
    bool is_orphan;
    int death_signal;
    pid_t allowed_pid;
} self;

static int orphan_signal(void)
{
    return SIGRTMIN;
}

static void set_death_signal(int number)
{
    if (self.shared->is_process && number != self.death_signal) {
        prctl(PR_SET_PDEATHSIG, (unsigned long)number);
        self.death_signal = number;
        if (getppid() != self.shared->parent) {
            kill(self.shared->tid, number);
        }
    }
}

/* From here on a thread's call may be cut short, and btsnap's death must not leave it so. */
static void protect(void)
{
    set_death_signal(orphan_signal());
}

void tracer_end_protection(void)
{
    if (!repair_is_pending() && !self.has_watched) {
        set_death_signal(SIGKILL);
    }
}

static bool reap_unless_main(UNUSED void *context, pid_t tid)
{
    if (tid != self.shared->job.pid) {
        tracee_reap(tid);
    }
    return true;
}

/* An exec waits for its dead threads to be reaped, and holds a lock that PTRACE_SEIZE waits for. */
static void reap_dead_threads(UNUSED int number)
{
    if (self.shared->attach_count % 2 == 0) {
        return;
    }
    int interrupted_error = errno;
    AUTO_CLOSE int directory = proc_open_tasks(self.shared->job.pid);
    proc_visit(directory, reap_unless_main, NULL);
    self.shared->attach_count += 2;
    errno = interrupted_error;
}

static bool attach(pid_t tid, unsigned options)
{
    self.shared->attach_count++;
    bool attached = tracee_request(PTRACE_SEIZE, tid, 0, options | PTRACE_O_TRACESYSGOOD);
    self.shared->attach_count++;
    self.attached_count += attached;
    return attached;
}

bool tracer_attach(pid_t tid, unsigned options)
{
    self.has_guards = true;
    return attach(tid, options);
}

bool tracer_interrupt(pid_t tid)
{
    protect();
    if (attach(tid, 0)) {
        tracee_interrupt(tid);
        return true;
    }
    int cause = errno;
    bool was_attached = tracee_interrupt(tid);
    errno = cause;
    return was_attached;
}

static void resume(pid_t tid, struct tracee_stop stop, bool keep, bool may_recur)
{
    uintptr_t delivered = (uintptr_t)stop.signal;
    bool follows = repair_continue(tid, keep || may_recur);
    if (stop.signal && !self.watcher) {
        guard_note_signal(tid, stop.signal);
    }
    if (self.has_guards) {
        guard_await_woken(tid);
    }
    if (follows) {
        tracee_request(PTRACE_SYSCALL, tid, 0, delivered);
    } else if (keep || stop.is_entering) {
        /* PTRACE_DETACH marks a signal as pending, which would interrupt the call at once. */
        tracee_request(stop.job_control ? PTRACE_LISTEN : PTRACE_CONT, tid, 0, delivered);
    } else if (tracee_request(PTRACE_DETACH, tid, 0, delivered) && self.attached_count > 0) {
        self.attached_count--;
    }
}

void tracer_release(pid_t tid, struct tracee_stop stop, bool may_recur)
{
    resume(tid, stop, false, may_recur);
}

static bool find_event(int kinds, siginfo_t *info)
{
    *info = (siginfo_t){0};
    return waitid(P_ALL, 0, info, kinds | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) == 0 &&
           info->si_pid != 0;
}

/*
 * Stops come before exits. Reaping a process sends its parent SIGCHLD, which the kernel would give
 * to another thread if the parent were stopped. As a thread, it would take btsnap's children.
 */
static bool serve_one(void)
{
    siginfo_t info;
    if (!find_event(WSTOPPED, &info) && !(self.shared->is_process && find_event(WEXITED, &info))) {
        return false;
    }
    const struct tracer_watcher *watcher = self.watcher;
    pid_t tid = info.si_pid;
    if (info.si_code != CLD_TRAPPED) {
        bool reaped = tracee_reap(tid);
        if (reaped && watcher) {
            watcher->ended(watcher->context, tid);
        }
        return reaped;
    }
    struct tracee_stop stop = tracee_stop_of_status(info.si_status);
    repair_examine(tid, NULL, &stop);
    if (watcher) {
        sleeps_track(tid);
    }
    resume(tid, stop, watcher && watcher->stopped(watcher->context, tid, stop), false);
    return true;
}

/* Returns whether more may be waiting. */
static bool serve_batch(void)
{
    if (self.attached_count == 0 && !self.has_watched) {
        return false;
    }
    protect();
    for (unsigned count = 0; count < EVENT_BATCH; count++) {
        if (!serve_one()) {
            return false;
        }
    }
    return true;
}

void tracer_serve(void)
{
    /* During a watch, this may be a capture that one of its stops has begun. */
    if (!self.watcher) {
        serve_batch();
        repair_check_deadlines();
    }
}

void tracer_watch(const struct tracer_watcher *watcher)
{
    self.watcher = watcher;
    self.has_watched = true;
    protect();
}

static int await_signal(sigset_t *signals, uint64_t time)
{
    struct timespec limit = timespec_of(time);
    if (self.shared->is_process) {
        sigaddset(signals, SIGCHLD);
    }
    return sigtimedwait(signals, NULL, &limit);
}

void tracer_wait(void)
{
    enum { THREAD_POLL_PERIOD = 20 * 1000 };
    sigset_t signals;
    sigemptyset(&signals);
    await_signal(&signals, self.shared->is_process ? POLL_PERIOD : THREAD_POLL_PERIOD);
}

/* Closes btsnap's descriptors, or the reader of its output would never see the end. */
static void become_orphan(void)
{
    self.is_orphan = true;
    self.watcher = NULL;
    if (syscall(SYS_close_range, 0, ~0U, 0) != 0) {
        for (int descriptor = 0; descriptor < LOW_DESCRIPTORS; descriptor++) {
            close(descriptor);
        }
    }
}

static void idle_until(uint64_t deadline)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, TRACER_WAKE_SIGNAL);
    if (self.shared->is_process) {
        sigaddset(&signals, orphan_signal());
    }
    bool polls = !self.shared->is_process && self.attached_count > 0;
    uint64_t time = deadline - min_u64(deadline, monotonic_nanoseconds());
    if (await_signal(&signals, min_u64(time, polls ? POLL_PERIOD : LONGEST_WAIT)) ==
        orphan_signal()) {
        become_orphan();
    }
}

static void set_state(enum tracer_state state)
{
    self.shared->state = state;
    sem_post(&self.shared->progress);
}

static bool is_denied(pid_t pid)
{
    uint8_t byte;
    if (!self.shared->is_process || pid == self.allowed_pid || repair_is_pending()) {
        return false;
    }
    self.allowed_pid = pid;
    return tracee_read(pid, 0, &byte, sizeof(byte)) == 0 && errno == EPERM;
}

static bool has_reason_to_stay(bool will_recur)
{
    bool holds_threads = self.attached_count > 0 || self.has_watched;
    return self.watcher || repair_is_pending() || (will_recur && !holds_threads && !self.is_orphan);
}

/* Out of btsnap's group and under another name, it is spared what is meant for btsnap. */
static void set_up(struct tracer *shared)
{
    memset(&self, 0, sizeof(self));
    self.shared = shared;
    shared->tid = gettid();
    if (shared->is_process) {
        setpgid(0, 0);
        prctl(PR_SET_NAME, TRACER_NAME);
        /* Where it is inherited as ignored, the kernel does not announce stops. */
        signal(SIGCHLD, SIG_DFL);
        set_death_signal(SIGKILL);
    }
    sigaction(TRACER_REAP_SIGNAL,
              &(struct sigaction){.sa_handler = reap_dead_threads, .sa_flags = SA_RESTART}, NULL);
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, TRACER_REAP_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &handled, NULL);
}

int tracer_main(void *argument)
{
    struct tracer *shared = argument;
    set_up(shared);
    for (bool will_recur = false;;) {
        if (shared->state == TRACER_BUSY && !self.is_orphan) {
            struct tracer_job job = shared->job;
            shared->is_denied = job.work && is_denied(job.pid);
            if (job.work && !shared->is_denied) {
                job.work(job.argument);
            }
            will_recur = job.will_recur && !shared->is_denied;
            set_state(shared->is_denied ? TRACER_ENDING : TRACER_IDLE);
        }
        bool has_more = serve_batch();
        uint64_t deadline = repair_check_deadlines();
        enum tracer_state idle = TRACER_IDLE;
        if (shared->is_denied || (!has_more && !has_reason_to_stay(will_recur) &&
                                  (self.is_orphan || atomic_compare_exchange_strong(
                                                         &shared->state, &idle, TRACER_ENDING)))) {
            set_state(TRACER_ENDING);
            return 0;
        }
        tracer_end_protection();
        deadline = self.watcher ? min_u64(deadline, sleeps_poll()) : deadline;
        idle_until(has_more ? 0 : deadline);
    }
}
