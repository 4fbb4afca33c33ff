#include "capture/linux/choice.h"

/* For all the threads of one snapshot that turn out not to stop. */
enum { STUCK_TIME_LIMIT = 100 * NANOSECONDS_PER_MILLISECOND };

#define NOTE_STUCK "did not stop in time"
#define NOTE_UNINTERRUPTIBLE "not stopped: in an uninterruptible sleep"
#define NOTE_DISTURBED "not stopped: that could disturb its system call"
#define NOTE_ELUSIVE "not stopped: it may be in the middle of a transfer"

static bool is_uninterruptible(const struct process *process, const struct live_thread *task)
{
    return task->stat.state == 'D' || task_stop_effect(task, process->arch) == STOP_DEFERRED;
}

/* A profile has no use for more registers than the walk needs, but a runtime may. */
static bool needs_all_registers(const struct process *process)
{
    return !process->capture.run->options->sampling ||
           snapshot_has_managed_frames(&process->capture.snapshot);
}

bool choice_leaves_out(const struct process *process, const struct live_thread *task)
{
    return process->capture.run->options->running_only && task->call.blocked;
}

bool choice_prefers_stop(const struct process *process, const struct live_thread *task)
{
    if (!task->call.blocked) {
        return !task->stuck && !task->elusive;
    }
    if (task->stuck || is_uninterruptible(process, task) ||
        task_is_where_it_was(task, process->arch)) {
        return false;
    }
    return process->crash ||
           (task_stop_effect(task, process->arch) == STOP_HARMLESS && needs_all_registers(process));
}

const char *choice_note(const struct process *process, const struct live_thread *task)
{
    if (task->stuck) {
        return NOTE_STUCK;
    }
    if (task->elusive) {
        return NOTE_ELUSIVE;
    }
    if (is_uninterruptible(process, task)) {
        return NOTE_UNINTERRUPTIBLE;
    }
    return task_stop_effect(task, process->arch) == STOP_HARMLESS ? NULL : NOTE_DISTURBED;
}

bool choice_wants_stop(const struct process *process, const struct live_thread *task)
{
    if (task->phase != TASK_WALKED || task->was_stopped || task->stuck || task->elusive ||
        task->remembered) {
        return false;
    }
    enum stop_effect effect = task_stop_effect(task, process->arch);
    bool uninterruptible = is_uninterruptible(process, task);
    bool complete = strcmp(task->thread.stack.end, END_COMPLETE) == 0;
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
    return task->repeated_sleep == 0 || task_read_sleeps(task) > task->repeated_sleep;
}
