#include "capture/linux/stop/guard.h"

#include "capture/linux/process/refusal.h"
#include "capture/linux/stop/repair.h"
#include "capture/linux/stop/rest.h"
#include "capture/linux/stop/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum { SIGNAL_PATIENCE = 100 * NANOSECONDS_PER_MILLISECOND, PEEKED_SIGNALS = 4 };
/* An ignored signal is expected for this long after a child starts, or after the last one. */
enum { ALERT_TIME = NANOSECONDS_PER_SECOND };

static uint64_t alert_end; /* after the last ignored signal that was seen */

static bool is_listed(const struct live_thread *thread)
{
    return thread->phase != THREAD_GONE;
}

/* One that is running, or in a stop from the last sample, may be in any call by now. */
static bool would_be_disturbed(const struct process *process, const struct live_thread *thread)
{
    enum stop_effect effect = live_thread_stop_effect(thread, process->arch);
    return is_listed(thread) && (!thread->call.blocked || thread->stat.state == 't' ||
                                 (effect != STOP_HARMLESS && effect != STOP_DEFERRED));
}

/* Not every kernel lists a thread's children. */
static bool is_parent(const struct process *process, const struct live_thread *thread)
{
    return thread->child_start_time ||
           call_kind_of(live_thread_call(thread, process->arch).name)->waits_for_child;
}

static void find_children(struct process *process, struct live_thread *thread)
{
    struct pid_list children = {0};
    proc_add_children(process->folder.directory, thread->tid, &children);
    struct proc_stat newest;
    if (children.count > 0 && proc_read_stat(children.items[children.count - 1], &newest)) {
        thread->child_start_time =
            newest.start_time * (NANOSECONDS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    }
    VECTOR_DEINIT(&children);
    process->child_start_time = max_u64(process->child_start_time, thread->child_start_time);
    process->starts_children |= is_parent(process, thread);
}

void guard_prepare(struct process *process)
{
    process->guards_attached = process->has_fragile_calls = false;
    process->starts_children = process->starts_children || process->stat.child_faults > 0;
    if (process->threads.count < 2 || process->crash) {
        return;
    }
    bool may_be_disturbed = false;
    FOR_EACH_THREAD (thread, process) {
        thread->is_guarded = false;
        if (would_be_disturbed(process, thread)) {
            may_be_disturbed = true;
            process->has_fragile_calls |= thread->call.blocked;
        }
    }
    FOR_EACH_THREAD (thread, process) {
        if (may_be_disturbed && thread->phase == THREAD_UNSEEN) {
            find_children(process, thread);
        }
    }
}

bool guard_is_likely_needed(const struct process *process, const struct live_thread *thread)
{
    return process->has_fragile_calls &&
           (thread->tid == process->pid || is_parent(process, thread));
}

static bool is_young(uint64_t start_time)
{
    return start_time && clock_nanoseconds(CLOCK_BOOTTIME) < start_time + ALERT_TIME;
}

static bool expects_signal(const struct process *process, const struct live_thread *thread)
{
    if (is_young(process->child_start_time)) {
        return is_young(thread->child_start_time) && tracee_ignores(thread->tid, SIGCHLD);
    }
    return (thread->tid == process->pid || thread->child_start_time) &&
           monotonic_nanoseconds() < alert_end;
}

static bool is_loose(const struct live_thread *thread)
{
    return is_listed(thread) && !thread->held && thread->phase != THREAD_INTERRUPTED;
}

/* Attaching to a thread lets its own signals through, so one that expects some is left alone. */
static void guard_one(const struct process *process, struct live_thread *thread, bool is_urgent)
{
    if (thread->is_guarded || !is_loose(thread) || !would_be_disturbed(process, thread) ||
        (!is_urgent && expects_signal(process, thread))) {
        return;
    }
    thread->is_guarded = true;
    const struct call_kind *kind = call_kind_of(live_thread_call(thread, process->arch).name);
    if (tracer_attach(thread->tid, 0) && kind->timeout != CALL_TIMEOUT_NONE) {
        if (!thread->record.carried || thread->sleep.count == 0) {
            sleep_mark_update(&thread->sleep);
        }
        sleeps_add(&thread->sleep);
    }
}

/* The stop must cost it nothing, so a wait's timeout has to be carried over. */
static bool prepare_stop(const struct process *process, struct live_thread *thread)
{
    struct proc_call shown;
    if (!proc_read_call(thread->tid, &shown)) {
        return false;
    }
    struct system_call call = system_call_of(&shown, process->arch);
    if (!shown.blocked || shown.number == PROC_NO_CALL ||
        rest_is_whole_and_untimed(thread->tid, process->arch, &call)) {
        return true;
    }
    if (!rest_is_known(thread->tid, process->arch, &call)) {
        return false;
    }
    sleep_mark_update(&thread->sleep);
    sleeps_add(&thread->sleep);
    return thread->sleep.count == 0 || thread->sleep.scheduler_time;
}

/* It need not stop at once: from here on it can neither take a signal nor return unseen. */
static void tell_to_stop(struct process *process, struct live_thread *thread)
{
    bool is_idle =
        thread->record.carried || (thread->phase == THREAD_SKIPPED && !thread->is_active);
    struct tracee_stop stop;
    if (!is_loose(thread) || (is_idle && !would_be_disturbed(process, thread)) ||
        repair_is_under_way(thread->tid) || expects_signal(process, thread) ||
        tracee_poll(thread->tid, &stop) == TRACEE_STOPPED) {
        return;
    }
    bool may_stop = prepare_stop(process, thread);
    if (may_stop && tracer_interrupt(thread->tid)) {
        repair_expect_stop(thread->tid);
    } else if (may_stop && !process->has_lasting_tracer && refusal_is_by_other_run(thread->tid)) {
        /* That run may let it go at any moment, and leave it unguarded. */
        process->refused = thread->tid;
        process->refusal_error = EPERM;
    } else {
        tracer_attach(thread->tid, 0); /* it may wake, and make another call */
    }
}

/* Returns false if `thread` expects no signal. */
static bool stop_others(struct process *process, const struct live_thread *thread)
{
    if (!expects_signal(process, thread)) {
        return false;
    }
    FOR_EACH_THREAD (other, process) {
        if (other != thread) {
            guard_one(process, other, true);
        }
        if (other != thread && !stop_loses_argument(process->arch)) {
            tell_to_stop(process, other);
        }
        other->is_guarded = false; /* its release will detach it */
    }
    process->guards_attached = false;
    return true;
}

void guard_others(struct process *process, struct live_thread *thread)
{
    if (process->crash || !(thread->tid == process->pid || process->starts_children) ||
        stop_others(process, thread)) {
        return;
    }
    if (!process->guards_attached) {
        FOR_EACH_THREAD (other, process) {
            if (other != thread) {
                guard_one(process, other, false);
            }
        }
    } else if (process->last_stopped != thread) {
        guard_one(process, process->last_stopped, false);
    }
    process->guards_attached = true;
    process->last_stopped = thread;
    thread->is_guarded = false; /* its release will detach it */
}

void guard_before_release(struct process *process, struct live_thread *thread)
{
    if (!thread->held || process->threads.count < 2) {
        return;
    }
    /* One that was running may have started a child since it was looked at. */
    if (process->starts_children && (!thread->call.blocked || is_parent(process, thread))) {
        find_children(process, thread);
    }
    stop_others(process, thread);
}

/* The pending signals that were sent to the whole process, not to this thread. */
static uint64_t pending_signals(pid_t tid)
{
    /* struct ptrace_peeksiginfo_args */
    struct {
        uint64_t offset;
        uint32_t flags;
        int32_t count;
    } request = {0, PTRACE_PEEKSIGINFO_SHARED, PEEKED_SIGNALS};
    siginfo_t queued[PEEKED_SIGNALS];
    uint64_t signals = 0;
    for (long count = ptrace(PTRACE_PEEKSIGINFO, tid, &request, queued); count-- > 0;) {
        signals |= proc_signal_bit(queued[count].si_signo);
    }
    return signals;
}

static bool cannot_take(void *signals, pid_t tid)
{
    char status[PROC_TEXT_SIZE];
    return !proc_read_text(tid, "status", status) || !strstr(status, "\nState:\tR") ||
           !(*(const uint64_t *)signals & ~proc_status_number(status, "SigBlk", 16));
}

static bool has_woken_thread(pid_t tid)
{
    uint64_t signals = pending_signals(tid);
    char text[PROC_TEXT_SIZE];
    if (!signals || !proc_read_text(tid, "status", text) ||
        !(signals &= proc_ignored_signals(text))) {
        return false;
    }
    alert_end = monotonic_nanoseconds() + ALERT_TIME;
    AUTO_CLOSE int directory = proc_open_tasks(tid);
    return directory >= 0 && !proc_visit(directory, cannot_take, &signals);
}

void guard_note_signal(pid_t tid, int number)
{
    if (tracee_ignores(tid, number)) {
        alert_end = monotonic_nanoseconds() + ALERT_TIME;
    }
}

void guard_await_woken(pid_t tid)
{
    enum { POLL_PERIOD = 20 * 1000 };
    uint64_t deadline = monotonic_nanoseconds() + SIGNAL_PATIENCE;
    while (has_woken_thread(tid) && monotonic_nanoseconds() < deadline) {
        sleep_nanoseconds(POLL_PERIOD);
    }
}
