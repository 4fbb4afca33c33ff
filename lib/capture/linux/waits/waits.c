#include "capture/linux/waits/waits.h"

#include "base/file.h"
#include "capture/linux/waits/calls.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* A profile has no use for waits, and could not afford them. */
    SAMPLING_RATE_LIMIT = 10,
    /* In a larger process, a plain sleep's wchan is not worth the time: it is always the same. */
    WCHAN_THREAD_LIMIT = 64,
    /* How long to wait for threads that were stopped to block in their system calls again. */
    RETURN_TIME_LIMIT = NANOSECONDS_PER_SECOND,
    RETURN_INTERVAL = 100 * 1000,
    RETURN_RUN_TIME = NANOSECONDS_PER_MILLISECOND,
};

static bool wants_waits(const struct process *process)
{
    const struct snapshot_options *options = process->capture.run->options;
    return !options->sampling || options->rate <= SAMPLING_RATE_LIMIT;
}

static void note_first_schedules(struct wait_survey *survey, pid_t pid)
{
    AUTO_CLOSE int directory = proc_open_tasks(pid);
    atomic_long no_spare_descriptors = 0;
    struct thread_folder folder = {.directory = directory,
                                   .spare_descriptors = &no_spare_descriptors};
    struct pid_list tids = {0};
    proc_list(directory, &tids);
    for (size_t index = 0; index < tids.count; index++) {
        struct live_thread *thread = live_thread_new(&folder, tids.items[index]);
        struct thread_schedule schedule = live_thread_read_schedule(thread);
        *map_slot(&survey->first_schedules, (uint64_t)thread->tid) =
            arena_copy(&survey->arena, &schedule, sizeof(schedule));
        live_thread_free(thread);
    }
    VECTOR_DEINIT(&tids);
}

void waits_begin_capture(struct run *run, const struct pid_list *pids)
{
    if (pids->count < 2) {
        return;
    }
    struct wait_survey *survey = allocate_zeroed(1, sizeof(*survey));
    survey->capture = clock_nanoseconds(CLOCK_REALTIME);
    for (size_t index = 0; index < pids->count; index++) {
        VECTOR_PUSH(&survey->pids, pids->items[index]);
        note_first_schedules(survey, pids->items[index]);
    }
    run->waits = survey;
}

static void wait_survey_deinit(struct wait_survey *survey)
{
    for (size_t index = 0; index < survey->networks.count; index++) {
        sockets_deinit(survey->networks.items[index].sockets);
    }
    VECTOR_DEINIT(&survey->networks);
    VECTOR_DEINIT(&survey->pids);
    VECTOR_DEINIT(&survey->outer_tids);
    map_deinit(&survey->first_schedules);
    map_deinit(&survey->commands);
    interner_deinit(&survey->inner_tids);
    open_files_deinit(&survey->files);
    arena_deinit(&survey->arena);
}

void waits_end_capture(struct run *run)
{
    if (run->waits) {
        wait_survey_deinit(run->waits);
    }
    free(run->waits);
    run->waits = NULL;
}

static bool is_plain_sleeper(const struct process *process, const struct live_thread *thread)
{
    const char *name = arch_syscall_name(process->arch, (uint64_t)thread->call.number);
    return thread->call.blocked && name && wait_call_is_plain_sleep(name);
}

static bool wants_wchan(const struct process *process, const struct live_thread *thread)
{
    return thread->call.blocked &&
           (process->stat.thread_count <= WCHAN_THREAD_LIMIT || !is_plain_sleeper(process, thread));
}

void waits_note_thread(const struct process *process, struct live_thread *thread)
{
    if (!wants_waits(process)) {
        return;
    }
    struct first_look *look = &thread->first_look;
    *look = (struct first_look){.call = thread->call};
    if (process->capture.run->options->frames_suffice && is_plain_sleeper(process, thread)) {
        return;
    }
    if (wants_wchan(process, thread)) {
        char path[PROC_PATH_SIZE];
        snprintf(path, sizeof(path), "%d/wchan", thread->tid);
        AUTO_CLOSE int file = openat(process->folder.directory, path, O_RDONLY | O_CLOEXEC);
        /* The kernel answers "0" for a thread that runs, or if it may not tell. */
        if (read(file, look->wchan, sizeof(look->wchan) - 1) <= 1) {
            look->wchan[0] = '\0';
        }
    }
    look->schedule = live_thread_read_schedule(thread);
}

/* Once a thread has gone on, its descriptor may be another file, and its lock have another holder.
 */
static bool is_still_in_call(struct live_thread *thread, const struct wait_info *wait,
                             uint64_t deadline)
{
    if (live_thread_is_still(thread)) {
        return true;
    }
    struct proc_call now;
    while (proc_read_call(thread->tid, &now)) {
        if (now.blocked) {
            return proc_calls_are_same(&now, &thread->call);
        }
        uint64_t ran =
            live_thread_read_schedule(thread).run_time - thread->first_look.schedule.run_time;
        if (!thread->was_stopped || ran > RETURN_RUN_TIME || monotonic_nanoseconds() > deadline) {
            break;
        }
        /* It has hardly run since the stop. Wait for it to block only to prove a deadlock. */
        if (wait->unproved) {
            return true;
        }
        sleep_nanoseconds(RETURN_INTERVAL);
    }
    return false;
}

static bool has_not_run(const struct wait_survey *survey, const struct live_thread *thread)
{
    const struct thread_schedule *first = map_get(&survey->first_schedules, (uint64_t)thread->tid);
    struct thread_schedule now = thread->first_look.schedule;
    return first && first->switches == now.switches && first->run_time == now.run_time;
}

static void describe_thread(struct wait_reader *reader, struct live_thread *thread,
                            struct thread *record)
{
    const struct first_look *look = &thread->first_look;
    bool blocked = live_thread_was_blocked(thread, reader->process->arch);
    bool unmoved = blocked && proc_calls_are_same(&look->call, &thread->call);
    record->cpu_time = look->schedule.run_time;
    record->wchan = unmoved && look->wchan[0] ? arena_string(reader->arena, look->wchan) : NULL;
    record->still = unmoved && has_not_run(reader->survey, thread);
    record->kernel_wait = NULL;
    if (!blocked || !record->syscall) {
        return;
    }
    struct wait_call call = {.name = record->syscall, .wchan = record->wchan};
    memcpy(call.arguments, thread->call.arguments, sizeof(call.arguments));
    const char *restarted =
        strcmp(call.name, "restart_syscall") == 0 ? wait_call_restarted(&call) : NULL;
    record->syscall = call.name = restarted ? restarted : call.name;
    record->kernel_wait = wait_call_describe(reader, call);
}

static void read_command_line(struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (proc_read(process->reader, "cmdline", &text)) {
        snapshot_set_command_line(&process->capture.snapshot, buffer_bytes(&text));
    }
}

static bool has_free_thread(const struct snapshot *snapshot)
{
    /* After any stop, a sleep, a poll or a wait with a time limit goes on as restart_syscall. */
    static const char *const parts[] = {"sleep",  "poll", "select", "pause",
                                        "accept", "sig",  "restart"};
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        for (size_t part = 0; part < COUNT_OF(parts); part++) {
            if (!thread->syscall || strstr(thread->syscall, parts[part])) {
                return true;
            }
        }
    }
    return false;
}

void waits_find(struct process *process)
{
    const struct run *run = process->capture.run;
    struct snapshot *snapshot = &process->capture.snapshot;
    if (run->options->arguments && (!snapshot->delta || wants_waits(process))) {
        read_command_line(process);
    }
    if (!wants_waits(process)) {
        return;
    }
    CLEANUP(wait_survey_deinit) struct wait_survey own = {0};
    struct wait_reader reader = {
        .process = process, .survey = run->waits ? run->waits : &own, .arena = &snapshot->arena};
    reader.has_free_thread = has_free_thread(snapshot);
    snapshot->capture = reader.survey->capture;
    uint64_t deadline = 0;
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        struct thread *record = &snapshot->threads.items[index];
        struct live_thread *thread = map_get(&process->thread_of_tid, (uint64_t)record->tid);
        if (record->carried || !thread) {
            continue;
        }
        describe_thread(&reader, thread, record);
        /* After a crash the other threads stay stopped, so none can have gone on. */
        if (record->kernel_wait && !process->crash) {
            deadline = deadline ? deadline : monotonic_nanoseconds() + RETURN_TIME_LIMIT;
            if (!is_still_in_call(thread, record->kernel_wait, deadline)) {
                record->kernel_wait = NULL;
            }
        }
    }
    interner_deinit(&reader.calls);
    VECTOR_DEINIT(&reader.waits);
    VECTOR_DEINIT(&reader.children);
    buffer_deinit(&reader.status);
}
