#include "capture/linux/stop/transfer.h"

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
    SUSPICION_WHEN_SEEN = 100,
    SUSPICION_WHEN_INFERRED = 3,
};

void transfer_note(struct live_thread *thread, const struct arch *arch)
{
    if (live_thread_stop_effect(thread, arch) == STOP_CUTS) {
        thread->suspicion = SUSPICION_WHEN_SEEN;
    }
}

static bool lives_in_kernel(const struct live_thread *thread)
{
    return thread->stat.system_ticks > thread->stat.user_ticks;
}

/* The kernel counts write and its kin here, but not send. */
static bool makes_large_writes(const struct live_thread *thread)
{
    char name[PROC_PATH_SIZE];
    snprintf(name, sizeof(name), "task/%d/io", thread->tid);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_read(thread->tid, name, &text);
    const char *counts = buffer_string(&text);
    return proc_status_number(counts, "wchar", 10) >
           PIPE_BUF * proc_status_number(counts, "syscw", 10);
}

void transfer_look_for(struct live_thread *thread, const struct arch *arch, uint64_t *time_left)
{
    if (thread->stat.system_ticks < thread->stat.user_ticks / KERNEL_TIME_SHARE) {
        return;
    }
    if (makes_large_writes(thread) ||
        (!transfer_watch(thread, time_left) && lives_in_kernel(thread))) {
        thread->suspicion = SUSPICION_WHEN_INFERRED;
    }
    transfer_note(thread, arch);
}

/* A thread's run since it last slept, as far as it has been watched. */
struct stretch {
    uint64_t sleeps, first_run_time;
    uint64_t switches, arrival_time;
};

/* Time in the run queue proves nothing, and the scheduler adds up run time only at its ticks. */
static bool has_computed_for(struct live_thread *thread, struct stretch *stretch, uint64_t time)
{
    uint64_t now = monotonic_nanoseconds();
    struct thread_schedule schedule = live_thread_read_schedule(thread);
    uint64_t sleeps = live_thread_read_sleeps(thread);
    if (sleeps != stretch->sleeps || stretch->switches == 0) {
        *stretch = (struct stretch){.sleeps = sleeps, .first_run_time = schedule.run_time};
    }
    if (schedule.switches != stretch->switches) {
        stretch->switches = schedule.switches;
        stretch->arrival_time = monotonic_nanoseconds();
    }
    return schedule.run_time >= stretch->first_run_time + time ||
           (now >= stretch->arrival_time + time && live_thread_is_on_processor(thread, schedule));
}

bool transfer_watch(struct live_thread *thread, uint64_t *time_left)
{
    bool suspect =
        lives_in_kernel(thread) || (thread->suspicion > 0 && thread->stat.user_ticks == 0);
    uint64_t deadline = monotonic_nanoseconds() + *time_left;
    struct stretch stretch = {0};
    for (;;) {
        bool answered = !live_thread_read_call(thread) || thread->call.blocked ||
                        has_computed_for(thread, &stretch, suspect ? LONGEST_STEP : USUAL_STEP);
        *time_left = deadline - min_u64(deadline, monotonic_nanoseconds());
        if (answered || *time_left == 0) {
            thread->suspicion -= answered && thread->suspicion > 0;
            return answered;
        }
        sleep_nanoseconds(WATCH_INTERVAL);
    }
}
