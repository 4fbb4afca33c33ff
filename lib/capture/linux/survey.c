#include "capture/linux/survey.h"

#include "capture/linux/choice.h"
#include "capture/linux/transfer.h"

enum {
    LEAST_TASKS_FOR_HELPER = 32,
    /* For the stack of a running thread, whose sp is not yet known. */
    ROOM_GUESS = 16 * KIB,
};

/* Its state is not worth reading: a stop shows job control, and a freezer takes the main thread. */
static bool is_plainly_asleep(const struct process *process, struct live_thread *task)
{
    task->stat.state = 'S';
    return task->call.blocked && (process->stat.state == 'S' || process->stat.state == 'R') &&
           task_stop_effect(task, process->arch) == STOP_HARMLESS;
}

/* Changes nothing but the task, so that two threads can share this work. */
static void read_files(const struct process *process, struct live_thread *task)
{
    if (process->capture.run->options->running_only) {
        task->switches = task_read_schedule(task).switches;
    }
    if (!task_read_call(task) ||
        !(is_plainly_asleep(process, task) ? task_assume_asleep : task_read_stat)(task)) {
        return;
    }
    transfer_note(task, process->arch);
    if (choice_leaves_out(process, task)) {
        task->phase = TASK_SKIPPED;
    } else if (!task->surveyed && process->own_pid_namespace) {
        task->thread.inner_tid = task_read_inner_tid(task);
    }
}

static void *read_unclaimed_tasks(void *argument)
{
    struct survey *survey = argument;
    const struct process *process = survey->process;
    for (size_t index; (index = survey->next_task++) < process->tasks.count;) {
        if (process->tasks.items[index]->phase == TASK_UNSEEN) {
            read_files(process, process->tasks.items[index]);
        }
    }
    return NULL;
}

void survey_begin(struct survey *survey, struct process *process)
{
    *survey = (struct survey){.process = process};
    size_t unseen = 0;
    FOR_EACH_TASK (task, process) {
        unseen += task->phase == TASK_UNSEEN;
    }
    survey->has_helper = unseen >= LEAST_TASKS_FOR_HELPER &&
                         pthread_create(&survey->helper, NULL, read_unclaimed_tasks, survey) == 0;
}

/* Touching the room for its stack now keeps the page faults out of the pause. */
static void prepare_room(struct process *process, struct live_thread *task)
{
    task_use_call(task, process->arch);
    size_t size = task->call.blocked ? capture_stack_extent(&process->capture, &task->thread).size
                                     : ROOM_GUESS;
    task_make_room(task, &process->copies, size);
    for (size_t offset = 0; offset < size; offset += MEMORY_PAGE_SIZE) {
        task->copy[offset] = 0;
    }
}

void survey_finish(struct survey *survey)
{
    struct process *process = survey->process;
    read_unclaimed_tasks(survey);
    if (survey->has_helper) {
        pthread_join(survey->helper, NULL);
    }
    FOR_EACH_TASK (task, process) {
        if (task->phase != TASK_UNSEEN) {
            continue;
        }
        if (!task->surveyed && !task->call.blocked && task->suspicion == 0 && !process->crash) {
            transfer_look_for(task, process->arch, &process->watch_time_left);
        }
        task->surveyed = true;
        prepare_room(process, task);
    }
}
