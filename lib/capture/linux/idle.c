#include "capture/linux/idle.h"

#include "capture/linux/stop/choice.h"
#include "capture/linux/visit.h"

static bool has_not_run(const struct process *process)
{
    return process->idle_time && process_read_run_time(process) == process->idle_time;
}

static bool can_all_be_read_in_place(struct process *process)
{
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase != THREAD_UNSEEN || !thread->call.blocked) {
            return false;
        }
        visit_plan_copy(process, thread);
        /* With no known top, the copy would not hold its whole stack. */
        if (thread->record.stack_top == 0 && visit_must_walk_now(process, thread)) {
            return false;
        }
    }
    return true;
}

/* A thread's time is counted only when it leaves the processor, so none may be on one. */
static bool has_stayed_idle(struct process *process)
{
    FOR_EACH_THREAD (thread, process) {
        if (!live_thread_read_call(thread) || !thread->call.blocked) {
            process->idle_time = 0;
            return false;
        }
    }
    return has_not_run(process);
}

bool idle_copy_threads(struct process *process)
{
    const struct snapshot_options *options = process->capture.run->options;
    if (!options->frames_suffice || options->variables || process->crash ||
        !runtime_set_needs_only_stacks(&process->capture.runtimes) ||
        process->reads_layout_in_pause || !has_not_run(process) ||
        !can_all_be_read_in_place(process)) {
        return false;
    }
    capture_refresh(&process->capture);
    process_read_stacks(process, process->threads.items, process->threads.count);
    /* A runtime's heap changes once a thread wakes, so read it before has_stayed_idle checks. */
    FOR_EACH_THREAD (thread, process) {
        visit_copied(process, thread);
    }
    if (!has_stayed_idle(process) || !process_knows_all_threads(process)) {
        FOR_EACH_THREAD (thread, process) {
            thread->phase = thread->phase == THREAD_GONE ? THREAD_GONE : THREAD_UNSEEN;
        }
        return false;
    }
    FOR_EACH_THREAD (thread, process) {
        thread->record.state =
            thread->stat.state == 'R' ? proc_state_name('S') : proc_state_name(thread->stat.state);
        thread->record.note = choice_note(process, thread);
    }
    process->capture.snapshot.simultaneous = true;
    return true;
}

void idle_note_short_walks(struct process *process)
{
    bool has_short_walk = false;
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase == THREAD_UNSEEN) {
            thread->switches = live_thread_read_schedule(thread).switches;
            has_short_walk = true;
        }
    }
    if (has_short_walk && !has_not_run(process)) {
        process->capture.snapshot.simultaneous = false;
    }
}
