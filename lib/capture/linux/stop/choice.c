#include "capture/linux/stop/choice.h"

#include "capture/linux/stop/guard.h"
#include "capture/linux/stop/rest.h"

/* For all the threads of one snapshot that turn out not to stop. */
enum { STUCK_TIME_LIMIT = 100 * NANOSECONDS_PER_MILLISECOND };

#define NOTE_STUCK "did not stop in time"
#define NOTE_TRACED "not stopped: another run of btkit traces it"
#define NOTE_UNINTERRUPTIBLE "not stopped: in an uninterruptible sleep"
#define NOTE_DISTURBED "not stopped: that could disturb its system call"
#define NOTE_OTHERS_DISTURBED "not stopped: that could disturb another thread's system call"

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

/* For a thread whose own call would lose nothing by a stop. */
static bool is_worth_a_stop(const struct process *process, const struct live_thread *thread)
{
    return needs_all_registers(process) &&
           (process->capture.snapshot.has_values || !guard_is_likely_needed(process, thread));
}

bool choice_leaves_out(const struct process *process, const struct live_thread *thread)
{
    return process->capture.run->options->running_only && live_thread_is_asleep(thread);
}

bool choice_prefers_stop(const struct process *process, const struct live_thread *thread)
{
    if (!thread->call.blocked) {
        return !thread->stuck;
    }
    if (thread->stuck || is_uninterruptible(process, thread) ||
        live_thread_is_where_it_was(thread, process->arch)) {
        return false;
    }
    return process->crash || (live_thread_stop_effect(thread, process->arch) == STOP_HARMLESS &&
                              is_worth_a_stop(process, thread));
}

const char *choice_note(const struct process *process, const struct live_thread *thread)
{
    if (thread->stuck) {
        return thread->has_other_tracer ? NOTE_TRACED : NOTE_STUCK;
    }
    if (is_uninterruptible(process, thread)) {
        return NOTE_UNINTERRUPTIBLE;
    }
    if (live_thread_stop_effect(thread, process->arch) != STOP_HARMLESS) {
        return NOTE_DISTURBED;
    }
    return needs_all_registers(process) && !is_worth_a_stop(process, thread) ? NOTE_OTHERS_DISTURBED
                                                                             : NULL;
}

bool choice_wants_stop(const struct process *process, const struct live_thread *thread)
{
    if (thread->phase != THREAD_WALKED || thread->was_stopped || thread->stuck ||
        thread->remembered) {
        return false;
    }
    enum stop_effect effect = live_thread_stop_effect(thread, process->arch);
    bool uninterruptible = is_uninterruptible(process, thread);
    bool complete = strcmp(thread->record.stack.end, END_COMPLETE) == 0;
    if (effect == STOP_HARMLESS && !uninterruptible) {
        return !complete || is_worth_a_stop(process, thread);
    }
    if (complete || effect == STOP_CUTS || effect == STOP_UNKNOWN) {
        return false;
    }
    if (uninterruptible) {
        return process->time_on_stuck < STUCK_TIME_LIMIT;
    }
    struct system_call call = live_thread_call(thread, process->arch);
    return rest_is_whole_and_untimed(thread->tid, process->arch, &call);
}
