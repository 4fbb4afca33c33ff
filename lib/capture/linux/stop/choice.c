#include "capture/linux/stop/choice.h"

/* For all the threads of one snapshot that turn out not to stop. */
enum { STUCK_TIME_LIMIT = 100 * NANOSECONDS_PER_MILLISECOND };

#define NOTE_STUCK "did not stop in time"
#define NOTE_UNINTERRUPTIBLE "not stopped: in an uninterruptible sleep"
#define NOTE_DISTURBED "not stopped: that could disturb its system call"
#define NOTE_ELUSIVE "not stopped: it may be in the middle of a transfer"

static bool is_uninterruptible(const struct process *process, const struct live_thread *thread)
{
    return thread->stat.state == 'D' ||
           live_thread_stop_effect(thread, process->arch) == STOP_DEFERRED;
}

/* A profile has no use for more registers than the walk needs, but a runtime may. */
static bool needs_all_registers(const struct process *process)
{
    return !process->capture.run->options->sampling ||
           snapshot_has_managed_frames(&process->capture.snapshot);
}

bool choice_leaves_out(const struct process *process, const struct live_thread *thread)
{
    return process->capture.run->options->running_only && thread->call.blocked;
}

bool choice_prefers_stop(const struct process *process, const struct live_thread *thread)
{
    if (!thread->call.blocked) {
        return !thread->stuck && !thread->elusive;
    }
    if (thread->stuck || is_uninterruptible(process, thread) ||
        live_thread_is_where_it_was(thread, process->arch)) {
        return false;
    }
    return process->crash || (live_thread_stop_effect(thread, process->arch) == STOP_HARMLESS &&
                              needs_all_registers(process));
}

const char *choice_note(const struct process *process, const struct live_thread *thread)
{
    if (thread->stuck) {
        return NOTE_STUCK;
    }
    if (thread->elusive) {
        return NOTE_ELUSIVE;
    }
    if (is_uninterruptible(process, thread)) {
        return NOTE_UNINTERRUPTIBLE;
    }
    return live_thread_stop_effect(thread, process->arch) == STOP_HARMLESS ? NULL : NOTE_DISTURBED;
}

bool choice_wants_stop(const struct process *process, const struct live_thread *thread)
{
    if (thread->phase != THREAD_WALKED || thread->was_stopped || thread->stuck || thread->elusive ||
        thread->remembered) {
        return false;
    }
    enum stop_effect effect = live_thread_stop_effect(thread, process->arch);
    bool uninterruptible = is_uninterruptible(process, thread);
    bool complete = strcmp(thread->record.stack.end, END_COMPLETE) == 0;
    if (effect == STOP_HARMLESS && !uninterruptible) {
        return !complete || needs_all_registers(process);
    }
    if (complete || effect == STOP_CUTS || effect == STOP_UNKNOWN) {
        return false;
    }
    if (uninterruptible) {
        return process->time_on_stuck < STUCK_TIME_LIMIT;
    }
    /* Each stop starts its timeout anew, so one wait gets one stop. */
    return thread->repeated_sleep == 0 || live_thread_read_sleeps(thread) > thread->repeated_sleep;
}
