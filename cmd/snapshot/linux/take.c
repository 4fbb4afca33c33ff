#include "take.h"

#include "pause.h"
#include "visit.h"

#include <time.h>

/* A snapshot starts again if the program, or its set of libraries, changes under it. */
enum { ATTEMPTS = 50, ATTEMPTS_FOR_MODULES = 4 };
enum { WATCH_TIME = 20 * NANOSECONDS_PER_MILLISECOND };

static void fill_header(struct process *process, const struct subject *subject)
{
    struct snapshot *snapshot = &process->capture.snapshot;
    const struct snapshot_options *options = process->capture.run->options;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snapshot->time = (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
    snapshot->os = "linux";
    snapshot->source = "live";
    snapshot->command = process->stat.name;
    snapshot->reason = subject->reason;
    snapshot->pid = process->pid;
    snapshot->parent_pid = process->stat.parent;
    snapshot->start_time = process->stat.start_time;
    snapshot->period = options->sampling ? (uint64_t)(NANOSECONDS_PER_SECOND / options->rate) : 0;
    snapshot->pause = 0;
    snapshot->pointer_signature_mask = process->signature_mask;
    if (subject->crash) {
        snapshot->signal = subject->crash->signal;
        snapshot->has_fault_address = subject->crash->has_fault_address;
        snapshot->fault_address = subject->crash->fault_address;
    }
}

/* A thread that has not run since its last sample is carried over untouched. */
static void reset_task(struct process *process, struct task *task)
{
    bool carried =
        process->capture.snapshot.delta && task->phase == TASK_WALKED && visit_is_still(task);
    task->thread.carried = carried;
    task->thread.crashed = process->crash && process->crash->tid == task->tid;
    task->seized = task->stuck = task->was_stopped = false;
    task->copy = NULL;
    task->copy_size = task->copy_capacity = 0;
    task->thread.stack = (struct stack){.end = task->thread.stack.end};
    task->thread.managed = (struct managed_thread){0};
    if (!carried) {
        task->phase = TASK_UNSEEN;
    }
}

/* Returns whether any is new. */
static bool update_tasks(struct process *process)
{
    process_drop_gone_tasks(process);
    return !process_knows_all_tasks(process) && process_find_tasks(process);
}

/* Everything that can be done while the process runs. */
static bool begin(struct process *process, const struct subject *subject)
{
    struct capture *capture = &process->capture;
    if (!proc_read_stat(process->pid, &process->stat)) {
        return false;
    }
    bool new_tasks = update_tasks(process);
    if (capture->written && (new_tasks || process_mappings_are_due(process))) {
        process_read_mappings(process);
    }
    capture_begin(capture, !process->modules_changed);
    arena_reset(&process->copies);
    process->crash = subject->crash;
    process->refused = 0;
    process->time_on_stuck = 0;
    process->watch_time_left = WATCH_TIME;
    fill_header(process, subject);
    if (!capture->snapshot.delta) {
        if (!process_read_layout(process)) {
            return false;
        }
        capture_prepare(capture);
    }
    for (size_t index = 0; index < process->tasks.count; index++) {
        reset_task(process, process->tasks.items[index]);
    }
    return true;
}

/* Whether a stack may have been cut short by code that was mapped after the mappings were read. */
static bool may_lack_mapping(const struct process *process)
{
    const struct snapshot *snapshot = &process->capture.snapshot;
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        if (!thread->carried && thread->registers.known &&
            strcmp(thread->stack.end, END_COMPLETE) != 0) {
            return process->stat.faults != process->maps_stat.faults || !snapshot->delta;
        }
    }
    return false;
}

enum attempt { ATTEMPT_GOOD, ATTEMPT_OTHER_MODULES, ATTEMPT_OTHER_PROGRAM, ATTEMPT_FAILED };

static enum attempt attempt_snapshot(struct process *process, const struct subject *subject,
                                     struct error *error)
{
    const struct snapshot_options *options = process->capture.run->options;
    if (!process_is_same_program(process) || !begin(process, subject)) {
        return ATTEMPT_OTHER_PROGRAM;
    }
    bool rolling = (options->rolling || options->sampling) && !subject->crash;
    if (!(rolling ? pause_each_thread : pause_all_threads)(process, error)) {
        return ATTEMPT_FAILED;
    }
    if (!process_is_same_program(process)) {
        return ATTEMPT_OTHER_PROGRAM;
    }
    if (process->refused) {
        process_failure(process, process->refused, error);
        return ATTEMPT_FAILED;
    }
    process_publish_tasks(process);
    if (may_lack_mapping(process)) {
        process_read_mappings(process);
    }
    return process->modules_changed ? ATTEMPT_OTHER_MODULES : ATTEMPT_GOOD;
}

enum live_result take_snapshot(struct run *run, struct subject *subject, struct error *error)
{
    unsigned module_changes = 0;
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        enum live_result result = LIVE_DONE;
        if (!subject->process) {
            subject->process = process_open(run, subject->pid, &result, error);
        }
        struct process *process = subject->process;
        if (!process) {
            return result;
        }
        if (subject->start_time && process->stat.start_time != subject->start_time) {
            error_set(error, "cannot attach to process %d: it has exited", subject->pid);
            return LIVE_GONE;
        }
        enum attempt outcome = attempt_snapshot(process, subject, error);
        subject->start_time = process->stat.start_time;
        if (outcome == ATTEMPT_FAILED) {
            return LIVE_REFUSED;
        }
        if (outcome == ATTEMPT_OTHER_PROGRAM) {
            process_close(process);
            subject->process = NULL;
        } else if (outcome == ATTEMPT_GOOD || ++module_changes == ATTEMPTS_FOR_MODULES) {
            if (process->tasks.count == 0) {
                return LIVE_DONE; /* -t names none of its threads */
            }
            return capture_write(&process->capture, error) ? LIVE_DONE : LIVE_WRITE_FAILED;
        }
    }
    error_set(error, "cannot read process %d: it called exec during each of %d attempts",
              subject->pid, ATTEMPTS);
    return LIVE_REFUSED;
}
