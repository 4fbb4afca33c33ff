#include "capture/linux/take.h"

#include "capture/linux/kernel_stack.h"
#include "capture/linux/pause.h"
#include "capture/linux/process/module_check.h"
#include "capture/linux/process/refusal.h"
#include "capture/linux/sample/profile.h"
#include "capture/linux/survey.h"
#include "capture/linux/waits/waits.h"
#include "capture/maps.h"

/* A snapshot starts again if the program, or its set of libraries, changes under it. */
enum { ATTEMPTS = 50, ATTEMPTS_FOR_MODULES = 4, ATTEMPTS_FOR_REFUSAL = 7 };
/* Another run's tracer gets two seconds to finish a call. */
enum { ATTEMPTS_FOR_OTHER_RUN = 11 };
/* It also starts again if a collector was moving objects. */
enum { ATTEMPTS_FOR_COLLECTION = 5 };

void take_describe_process(struct snapshot *snapshot, pid_t pid, const struct proc_stat *stat)
{
    snapshot->time = clock_nanoseconds(CLOCK_REALTIME);
    snapshot->os = "linux";
    snapshot->source = "live";
    snapshot->command = stat->name;
    snapshot->pid = pid;
    snapshot->parent_pid = stat->parent;
    snapshot->start_time = stat->start_time;
}

static void fill_header(struct process *process, const struct subject *subject)
{
    struct snapshot *snapshot = &process->capture.snapshot;
    const struct snapshot_options *options = process->capture.run->options;
    take_describe_process(snapshot, process->pid, &process->stat);
    snapshot->reason = subject->reason;
    snapshot->period = options->sampling ? (uint64_t)(NANOSECONDS_PER_SECOND / options->rate) : 0;
    snapshot->pause = 0;
    snapshot->pointer_signature_mask = process->signature_mask;
    if (subject->crash) {
        snapshot->signal = subject->crash->signal;
        snapshot->has_fault_address = subject->crash->has_fault_address;
        snapshot->fault_address = subject->crash->fault_address;
        snapshot->signal_origin = subject->crash->origin;
    }
}

/* For --running, a thread counts as active for this long after it was found to have run. */
enum { ACTIVE_TIME = 100 * NANOSECONDS_PER_MILLISECOND };

/* A thread that has not run since its last sample is carried over untouched. */
static void reset_thread(struct process *process, struct live_thread *thread)
{
    bool is_delta = process->capture.snapshot.delta;
    bool is_profile = process->capture.run->options->running_only;
    bool is_still = (is_delta || is_profile) &&
                    (thread->phase == THREAD_WALKED || thread->phase == THREAD_SKIPPED) &&
                    live_thread_is_still(thread);
    if (is_profile) {
        uint64_t now = monotonic_nanoseconds();
        bool has_run = thread->was_stopped || (thread->switches && !is_still);
        thread->last_run_time = has_run ? now : thread->last_run_time;
        thread->is_active = process->is_rolling && now - thread->last_run_time < ACTIVE_TIME;
    }
    bool carried = is_delta && is_still && !thread->is_active;
    thread->record.carried = carried;
    thread->record.crashed = process->crash && process->crash->tid == thread->tid;
    thread->held = thread->stuck = thread->has_other_tracer = thread->was_stopped = false;
    thread->copy = NULL;
    thread->copy_size = thread->copy_capacity = 0;
    thread->record.stack = (struct stack){.end = thread->record.stack.end};
    thread->record.managed = (struct managed_thread){0};
    thread->record.kernel = (struct kernel_stack){0};
    if (!carried) {
        thread->phase = THREAD_UNSEEN;
    }
}

/* Returns whether any is new. */
static bool update_threads(struct process *process)
{
    process_drop_gone_threads(process);
    return !process_knows_all_threads(process) && process_find_threads(process);
}

/* Everything that can be done while the process runs. */
static bool begin(struct process *process, const struct subject *subject)
{
    struct capture *capture = &process->capture;
    if (!proc_read_stat(process->pid, &process->stat)) {
        return false;
    }
    bool new_threads = update_threads(process);
    if (capture->written && (new_threads || process_mappings_are_due(process))) {
        process_read_mappings(process);
    }
    capture->backlog = subject->backlog;
    capture_begin(capture, !process->modules_changed && !process->has_replaced_module);
    process->has_replaced_module = false;
    process->libraries.count = capture->snapshot.delta ? process->libraries.count : 0;
    arena_reset(&process->copies);
    process->crash = subject->crash;
    process->refused = 0;
    process->time_on_stuck = 0;
    const struct snapshot_options *options = capture->run->options;
    process->is_rolling = (options->rolling || options->sampling) && !subject->crash &&
                          !process->reads_layout_in_pause;
    fill_header(process, subject);
    FOR_EACH_THREAD (thread, process) {
        reset_thread(process, thread);
    }
    profile_begin(process);
    struct survey survey;
    survey_begin(&survey, process);
    bool has_layout = process->reads_layout_in_pause
                          ? process_read_mappings(process)
                          : capture->snapshot.delta || process_read_layout(process);
    if (has_layout && !process->reads_layout_in_pause) {
        capture_prepare(capture);
    }
    survey_finish(&survey);
    return has_layout;
}

/* Finds a stack that was cut short by code that is newer than the mappings. */
static bool lacked_mapping(struct process *process)
{
    const struct snapshot *snapshot = &process->capture.snapshot;
    bool cut = false;
    for (size_t index = 0; index < snapshot->threads.count && !cut; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        cut = !thread->carried && thread->stack.count > 0 &&
              strcmp(thread->stack.end, END_COMPLETE) != 0;
    }
    if (!cut || (snapshot->delta && !process_can_afford_mappings(process))) {
        return false;
    }
    uint64_t before = maps_code_hash(&snapshot->mappings);
    return process_read_mappings(process) && maps_code_hash(&snapshot->mappings) != before;
}

enum attempt {
    ATTEMPT_GOOD,
    ATTEMPT_OTHER_MODULES,
    ATTEMPT_OTHER_PROGRAM,
    ATTEMPT_REFUSED,
    ATTEMPT_FAILED,
};

static enum attempt attempt_snapshot(struct process *process, const struct subject *subject,
                                     struct error *error)
{
    if (!process_is_same_program(process) || !begin(process, subject)) {
        return ATTEMPT_OTHER_PROGRAM;
    }
    if (!(process->is_rolling ? pause_each_thread : pause_all_threads)(process, error)) {
        return ATTEMPT_FAILED;
    }
    if (process->capture.run->options->running_only && !process->refused) {
        profile_take_samples(process);
    }
    if (!process_is_same_program(process)) {
        return ATTEMPT_OTHER_PROGRAM;
    }
    if (process->refused) {
        return ATTEMPT_REFUSED;
    }
    process_publish_threads(process);
    if (process->reads_layout_in_pause) {
        process->reads_layout_in_pause = false;
        return ATTEMPT_GOOD;
    }
    module_check_walks(process);
    return process->has_replaced_module || lacked_mapping(process) || process->modules_changed
               ? ATTEMPT_OTHER_MODULES
               : ATTEMPT_GOOD;
}

static enum live_result open_subject(struct run *run, struct subject *subject, struct error *error)
{
    enum live_result result = LIVE_DONE;
    if (!subject->process) {
        subject->process = process_open(run, subject->pid, &result, error);
    }
    if (!subject->process) {
        return result;
    }
    if (subject->start_time && subject->process->stat.start_time != subject->start_time) {
        error_set(error, "cannot attach to process %d: it has exited", subject->pid);
        return LIVE_GONE;
    }
    subject->start_time = subject->process->stat.start_time;
    return LIVE_DONE;
}

static enum live_result write_snapshot(struct process *process, struct error *error)
{
    kernel_stacks_find(process);
    waits_find(process);
    bool unwanted = process->threads.count == 0; /* -t names none of its threads */
    return unwanted || capture_write(&process->capture, error) ? LIVE_DONE : LIVE_WRITE_FAILED;
}

enum live_result take_snapshot(struct run *run, struct subject *subject, struct error *error)
{
    unsigned module_changes = 0;
    unsigned refusals = 0;
    unsigned collections = 0;
    bool met_other_run = false;
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        enum live_result result = open_subject(run, subject, error);
        if (result != LIVE_DONE) {
            return result;
        }
        struct process *process = subject->process;
        size_t notice_count = run->notices.texts.strings.count;
        switch (attempt_snapshot(process, subject, error)) {
        case ATTEMPT_GOOD:
            if (!run->options->sampling && !subject->crash &&
                ++collections < ATTEMPTS_FOR_COLLECTION &&
                runtime_set_await_collection(&process->capture.runtimes, &process->memory)) {
                break;
            }
            return write_snapshot(process, error);
        case ATTEMPT_OTHER_MODULES:
            process->reads_layout_in_pause = process->has_replaced_module && module_changes > 0;
            if (++module_changes >= ATTEMPTS_FOR_MODULES && !process->has_replaced_module) {
                return write_snapshot(process, error);
            }
            break;
        case ATTEMPT_OTHER_PROGRAM:
            /* Memory that vanished as it was read looks like an unknown runtime. */
            notices_truncate(&run->notices, notice_count);
            process_close(process);
            subject->process = NULL;
            break;
        case ATTEMPT_REFUSED:
            met_other_run = met_other_run || refusal_is_by_other_run(process->refused);
            if (++refusals >= (met_other_run ? ATTEMPTS_FOR_OTHER_RUN : ATTEMPTS_FOR_REFUSAL)) {
                return process_failure(process, process->refused, error);
            }
            process->has_lasting_tracer |= refusals >= ATTEMPTS_FOR_REFUSAL;
            /* Another tracer may be as brief as this one. */
            sleep_nanoseconds((uint64_t)NANOSECONDS_PER_MILLISECOND << refusals);
            break;
        case ATTEMPT_FAILED:
            return LIVE_REFUSED;
        }
    }
    error_set(error, "cannot read process %d: it called exec during each of %d attempts",
              subject->pid, ATTEMPTS);
    return LIVE_REFUSED;
}
