#include "transfer.h"

#include <limits.h>
#include <stdio.h>

enum {
    WATCH_INTERVAL = 10 * 1000,
    /* Nanoseconds in which a transfer fills or drains its buffer, and sleeps. */
    USUAL_STEP = 400 * 1000,
    /* The same while the other end keeps pace on another processor. */
    LONGEST_STEP = 8 * NANOSECONDS_PER_MILLISECOND,
    /* A thread with less of its time in the kernel is not suspected. */
    KERNEL_TIME_SHARE = 4,
};

void transfer_note(struct task *task, const struct arch *arch)
{
    task->transfers = task->transfers || task_stop_effect(task, arch) == STOP_CUTS;
}

static bool lives_in_kernel(const struct task *task)
{
    return task->stat.system_ticks > task->stat.user_ticks;
}

/* The kernel counts write and its kin here, but not send. */
static bool makes_large_writes(const struct task *task)
{
    char name[PROC_PATH_SIZE];
    snprintf(name, sizeof(name), "task/%d/io", task->tid);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_read(task->tid, name, &text);
    const char *counts = buffer_string(&text);
    return proc_status_number(counts, "wchar", 10) >
           PIPE_BUF * proc_status_number(counts, "syscw", 10);
}

void transfer_look_for(struct task *task, const struct arch *arch, uint64_t *time_left)
{
    if (task->stat.system_ticks < task->stat.user_ticks / KERNEL_TIME_SHARE) {
        return;
    }
    task->transfers = makes_large_writes(task);
    if (!task->transfers) {
        transfer_watch(task, time_left);
        transfer_note(task, arch);
    }
}

bool transfer_watch(struct task *task, uint64_t *time_left)
{
    bool suspect = lives_in_kernel(task) || (task->transfers && task->stat.user_ticks == 0);
    uint64_t step = suspect ? LONGEST_STEP : USUAL_STEP;
    uint64_t now = monotonic_nanoseconds();
    uint64_t deadline = now + *time_left;
    uint64_t since = now;
    struct task_schedule first = {0};
    bool answered = false;
    for (;; now = monotonic_nanoseconds()) {
        bool running = task_read_call(task) && !task->call.blocked;
        struct task_schedule latest = task_read_schedule(task);
        if (latest.switches != first.switches) {
            first = latest;
            since = now;
        }
        /* Time in the run queue proves nothing. */
        answered = !running || (now - since >= step && (latest.run_time != first.run_time ||
                                                        task_is_on_processor(task, latest)));
        if (answered || now >= deadline) {
            break;
        }
        sleep_nanoseconds(WATCH_INTERVAL);
    }
    *time_left = deadline - min_u64(deadline, now);
    return answered;
}
