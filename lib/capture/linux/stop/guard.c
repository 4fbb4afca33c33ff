#include "capture/linux/stop/guard.h"

#include "capture/linux/stop/tracer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>

enum { SIGNAL_PATIENCE = 100 * NANOSECONDS_PER_MILLISECOND, PEEKED_SIGNALS = 4 };

static bool is_listed(const struct live_thread *thread)
{
    return thread->phase != THREAD_GONE;
}

/* One that is running may be in any call. */
static bool would_be_disturbed(const struct process *process, const struct live_thread *thread)
{
    enum stop_effect effect = live_thread_stop_effect(thread, process->arch);
    return is_listed(thread) &&
           (!thread->call.blocked || (effect != STOP_HARMLESS && effect != STOP_DEFERRED));
}

static bool waits_for_child(const struct process *process, const struct live_thread *thread)
{
    return call_kind_of(live_thread_call(thread, process->arch).name)->waits_for_child;
}

void guard_prepare(struct process *process)
{
    process->guards_attached = process->has_fragile_calls = false;
    process->starts_children = process->starts_children || process->stat.child_faults > 0;
    if (process->threads.count < 2 || process->crash) {
        return;
    }
    FOR_EACH_THREAD (thread, process) {
        thread->is_guarded = false;
        if (is_listed(thread) && thread->call.blocked) {
            process->has_fragile_calls |= would_be_disturbed(process, thread);
            process->starts_children |= waits_for_child(process, thread);
        }
    }
}

/* A signal for the process is addressed to its main thread, and SIGCHLD to the one that forked. */
bool guard_is_likely_needed(const struct process *process, const struct live_thread *thread)
{
    return process->has_fragile_calls &&
           (thread->tid == process->pid || waits_for_child(process, thread));
}

static void guard_one(const struct process *process, struct live_thread *thread)
{
    if (thread->is_guarded || thread->held || thread->phase == THREAD_INTERRUPTED ||
        !would_be_disturbed(process, thread)) {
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

void guard_others(struct process *process, struct live_thread *thread)
{
    if (process->crash || !(thread->tid == process->pid || process->starts_children)) {
        return;
    }
    if (!process->guards_attached) {
        FOR_EACH_THREAD (other, process) {
            if (other != thread) {
                guard_one(process, other);
            }
        }
    } else if (process->last_stopped != thread) {
        guard_one(process, process->last_stopped);
    }
    process->guards_attached = true;
    process->last_stopped = thread;
    thread->is_guarded = false; /* its release will detach it */
}

/* Those that were sent to the whole process. */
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
    snprintf(text, sizeof(text), "/proc/%d/task", tid);
    AUTO_CLOSE int directory = open(text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return directory >= 0 && !proc_visit(directory, cannot_take, &signals);
}

void guard_await_woken(pid_t tid)
{
    enum { POLL_PERIOD = 20 * 1000 };
    uint64_t deadline = monotonic_nanoseconds() + SIGNAL_PATIENCE;
    while (has_woken_thread(tid) && monotonic_nanoseconds() < deadline) {
        sleep_nanoseconds(POLL_PERIOD);
    }
}
