#include "capture/linux/pause.h"

#include "capture/linux/idle.h"
#include "capture/linux/stop/choice.h"
#include "capture/linux/stop/guard.h"
#include "capture/linux/stop/repair.h"
#include "capture/linux/stop/tracer.h"
#include "capture/linux/survey.h"
#include "capture/linux/visit.h"

/* Threads that were left unstopped can wake, or start others, without end. */
enum { SETTLE_ROUNDS = 16 };
/* A thread that gets no processor in this time is read later, while the others run. */
enum { PAUSE_PATIENCE = 500 * NANOSECONDS_PER_MILLISECOND };

static bool run_tracer(struct process *process, tracer_work *work, struct error *error)
{
    return tracer_run(process->pid, work, process, process->capture.run->options->sampling, error);
}

/* Returns whether every thread was known already. */
static bool adopt_newborn(struct process *process)
{
    if (process->capture.run->options->tids.count > 0 || process_knows_all_threads(process)) {
        return true;
    }
    if (!process_find_threads(process)) {
        /* The listing skips threads when others exit under it. */
        return process_count_threads(process) == process->listing.count;
    }
    struct survey survey;
    survey_begin(&survey, process);
    process_read_mappings(process);
    survey_finish(&survey);
    return false;
}

static bool was_told_by_guard(const struct live_thread *thread)
{
    return !thread->stuck && repair_expects_stop(thread->tid);
}

/* Unless no thread has run, the call is read again at the last moment: the choice depends on it. */
static void interrupt_if_harmless(struct process *process, struct live_thread *thread)
{
    if (thread->phase != THREAD_UNSEEN || process->refused || was_told_by_guard(thread) ||
        (!process->idle_time && !live_thread_read_call(thread))) {
        return;
    }
    if (choice_prefers_stop(process, thread)) {
        visit_interrupt(process, thread);
    } else {
        thread->phase = THREAD_BLOCKED;
    }
}

/* A sleeping thread loses nothing by being stopped early, so the running ones come last. */
static void stop_unseen(struct process *process)
{
    if (process->idle_time && process_read_run_time(process) != process->idle_time) {
        process->idle_time = 0;
    }
    FOR_EACH_THREAD (thread, process) {
        if (thread->call.blocked) {
            interrupt_if_harmless(process, thread);
        }
    }
    FOR_EACH_THREAD (thread, process) {
        interrupt_if_harmless(process, thread);
    }
    process->idle_time = 0;
    uint64_t interrupt_time = monotonic_nanoseconds();
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase == THREAD_INTERRUPTED || was_told_by_guard(thread)) {
            visit_await(process, thread, interrupt_time, PAUSE_PATIENCE);
        }
    }
}

/* For a thread that will not be stopped, the pause then has only to copy the stack. */
static void read_proc_before_pause(struct process *process)
{
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase == THREAD_UNSEEN && thread->call.blocked &&
            !choice_prefers_stop(process, thread)) {
            visit_read_proc(process, thread);
        }
        if (thread->phase == THREAD_CALL_READ && !thread->call.blocked) {
            thread->phase = THREAD_UNSEEN;
        }
    }
}

static bool has_kept_still(struct process *process, struct live_thread *thread)
{
    if (thread->phase == THREAD_CALL_READ) {
        return visit_copy_blocked(process, thread);
    }
    return thread->phase != THREAD_BLOCKED &&
           (thread->phase != THREAD_COPIED || !thread->switches || live_thread_is_still(thread));
}

/* Copies the blocked threads. Returns whether each had been read already, and has not run since. */
static bool copy_blocked(struct process *process)
{
    bool still = true;
    FOR_EACH_THREAD (thread, process) {
        if (!has_kept_still(process, thread)) {
            visit_blocked(process, thread);
            still = false;
        }
    }
    return still;
}

/* Returns whether there was an instant at which every thread was as it is now known. */
static bool settle(struct process *process)
{
    for (unsigned round = 0; round < SETTLE_ROUNDS && !process->refused; round++) {
        stop_unseen(process);
        bool still = copy_blocked(process);
        if (adopt_newborn(process) && still) {
            return true;
        }
    }
    return false;
}

/* For a thread that was read without a stop, and needs more. */
static void visit_again(struct process *process, struct live_thread *thread)
{
    if (!live_thread_is_still(thread)) {
        process->capture.snapshot.simultaneous = false;
    }
    visit_alone(process, thread);
}

static void read_while_paused(struct process *process)
{
    struct capture *capture = &process->capture;
    capture_refresh(capture);
    if (snapshot_has_managed_frames(&capture->snapshot)) {
        process_publish_threads(process);
    }
    VECTOR(struct live_thread *) stopped = {0};
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase == THREAD_STOPPED) {
            VECTOR_PUSH(&stopped, thread);
        }
    }
    visit_stopped(process, stopped.items, stopped.count);
    VECTOR_DEINIT(&stopped);
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase == THREAD_COPIED && visit_must_walk_now(process, thread)) {
            visit_walk(process, thread);
            if (!live_thread_is_still(thread) ||
                (thread->stat.state != 'D' && choice_wants_stop(process, thread))) {
                visit_again(process, thread);
            }
        }
    }
    if (capture->run->options->full) {
        capture_keep_writable(capture);
    }
}

/*
 * A signal for a thread that is still held would disturb one that was released, so parents go
 * first, the newest in the lead, and then the main thread. Running threads follow, as they lose
 * most by waiting.
 */
static void release_all(struct process *process)
{
    struct parent {
        uint64_t child_start_time;
        struct live_thread *thread;
    };
    VECTOR(struct parent) parents = {0};
    FOR_EACH_THREAD (thread, process) {
        guard_before_release(process, thread);
        if (thread->child_start_time) {
            VECTOR_PUSH(&parents, (struct parent){thread->child_start_time, thread});
        }
    }
    VECTOR_SORT_BY_KEY(&parents);
    while (parents.count > 0) {
        visit_release(process, parents.items[--parents.count].thread);
    }
    VECTOR_DEINIT(&parents);
    FOR_EACH_THREAD (thread, process) {
        if (thread->tid == process->pid || !thread->call.blocked) {
            visit_release(process, thread);
        }
    }
    FOR_EACH_THREAD (thread, process) {
        visit_release(process, thread);
    }
}

static void hold_all(void *argument)
{
    struct process *process = argument;
    struct snapshot *snapshot = &process->capture.snapshot;
    uint64_t start = monotonic_nanoseconds();
    snapshot->simultaneous = settle(process);
    tracer_end_protection();
    if (process->reads_layout_in_pause) {
        process_read_layout(process);
        capture_prepare(&process->capture);
    }
    if (!process->refused) {
        read_while_paused(process);
    }
    release_all(process);
    snapshot->pause = monotonic_nanoseconds() - start;
}

static void visit_unseen(void *argument)
{
    struct process *process = argument;
    FOR_EACH_THREAD (thread, process) {
        while (thread->phase == THREAD_UNSEEN && !process->refused) {
            visit_again(process, thread);
            tracer_serve();
        }
    }
}

static bool finish_unseen(struct process *process, struct error *error)
{
    process->is_rolling = true;
    guard_prepare(process);
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase == THREAD_UNSEEN) {
            return run_tracer(process, visit_unseen, error);
        }
    }
    return true;
}

bool pause_all_threads(struct process *process, struct error *error)
{
    bool is_idle = idle_copy_threads(process);
    if (!is_idle) {
        guard_prepare(process);
        read_proc_before_pause(process);
    }
    if (!is_idle && !run_tracer(process, hold_all, error)) {
        return false;
    }
    if (process->refused) {
        return true;
    }
    process_publish_threads(process);
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase == THREAD_COPIED) {
            visit_walk(process, thread);
        }
        bool starved = thread->stuck && thread->stat.state != 'D';
        bool suffices = is_idle && strcmp(thread->record.stack.end, END_COMPLETE) == 0;
        if ((!suffices && choice_wants_stop(process, thread)) ||
            (thread->phase == THREAD_WALKED && starved && !process->crash)) {
            thread->phase = THREAD_UNSEEN;
            thread->stuck = false;
        }
    }
    if (is_idle) {
        idle_note_short_walks(process);
    }
    return finish_unseen(process, error);
}

bool pause_each_thread(struct process *process, struct error *error)
{
    adopt_newborn(process);
    process_publish_threads(process);
    if (!finish_unseen(process, error)) {
        return false;
    }
    if (process->capture.run->options->full) {
        capture_keep_writable(&process->capture);
    }
    process->capture.snapshot.simultaneous = false;
    return true;
}
