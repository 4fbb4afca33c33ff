#include "capture/linux/survey.h"

#include "capture/linux/kernel_stack.h"
#include "capture/linux/stop/choice.h"
#include "capture/linux/waits/waits.h"

enum {
    LEAST_THREADS_FOR_HELPER = 32,
    /* For the stack of a running thread, whose sp is not yet known. */
    ROOM_GUESS = 16 * KIB,
};

/* Whether `stat` can go unread: a job-control stop or a freeze shows in the main thread's. */
static bool is_plainly_asleep(const struct process *process, struct live_thread *thread)
{
    thread->stat.state = 'S';
    return thread->call.blocked && (process->stat.state == 'S' || process->stat.state == 'R') &&
           live_thread_stop_effect(thread, process->arch) == STOP_HARMLESS;
}

/* Changes nothing but the thread, so that two threads can share this work. */
static void read_files(const struct process *process, struct live_thread *thread)
{
    if (process->capture.run->options->running_only) {
        thread->switches = live_thread_read_schedule(thread).switches;
    }
    if (!live_thread_read_call(thread) ||
        !(is_plainly_asleep(process, thread) ? live_thread_assume_asleep
                                             : live_thread_read_stat)(thread)) {
        return;
    }
    waits_note_thread(process, thread);
    kernel_stack_note_thread(process, thread);
    if (process->own_pid_namespace && !thread->record.inner_tid) {
        thread->record.inner_tid = (pid_t)proc_read_status_number(thread->tid, "NSpid");
    }
    if (choice_leaves_out(process, thread) && !thread->is_active) {
        thread->phase = THREAD_SKIPPED;
    }
}

static void *read_unclaimed_threads(void *argument)
{
    struct survey *survey = argument;
    const struct process *process = survey->process;
    for (size_t index; (index = survey->next_thread++) < process->threads.count;) {
        if (process->threads.items[index]->phase == THREAD_UNSEEN) {
            read_files(process, process->threads.items[index]);
        }
    }
    return NULL;
}

void survey_begin(struct survey *survey, struct process *process)
{
    *survey = (struct survey){.process = process};
    size_t unseen = 0;
    FOR_EACH_THREAD (thread, process) {
        unseen += thread->phase == THREAD_UNSEEN;
    }
    /* With few threads, reading their calls again costs no more than the clock does. */
    bool uses_clock =
        unseen >= LEAST_THREADS_FOR_HELPER || process->capture.run->options->frames_suffice;
    process->idle_time = uses_clock && !process->is_rolling ? process_read_run_time(process) : 0;
    survey->has_helper = unseen >= LEAST_THREADS_FOR_HELPER &&
                         pthread_create(&survey->helper, NULL, read_unclaimed_threads, survey) == 0;
}

/* Touching the room for its stack now keeps the page faults out of the pause. */
static void prepare_room(struct process *process, struct live_thread *thread)
{
    live_thread_use_call(thread, process->arch);
    size_t size = thread->call.blocked ? live_thread_stack_extent(thread, &process->capture).size
                                       : ROOM_GUESS;
    live_thread_make_room(thread, &process->copies, size);
    for (size_t offset = 0; offset < size; offset += MEMORY_PAGE_SIZE) {
        thread->copy[offset] = 0;
    }
}

void survey_finish(struct survey *survey)
{
    struct process *process = survey->process;
    read_unclaimed_threads(survey);
    if (survey->has_helper) {
        pthread_join(survey->helper, NULL);
    }
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase != THREAD_UNSEEN) {
            continue;
        }
        process->idle_time = thread->call.blocked ? process->idle_time : 0;
        prepare_room(process, thread);
    }
}
