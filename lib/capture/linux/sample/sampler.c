#include "capture/linux/sample/sampler.h"

#include "capture/linux/stop/tracer.h"
#include "capture/linux/take.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    PROGRESS_INTERVAL = 250 * NANOSECONDS_PER_MILLISECOND,
    PROGRESS_SIZE = 128,
    /* Finding descendants reads all of /proc: spend this share of the time on it. */
    SEARCH_TIME_SHARE = 20,
    /* A delta must follow its base, so of several processes each is written this much at a time. */
    BACKLOG_TIME = NANOSECONDS_PER_SECOND,
    BACKLOG_SIZE = 32 * MIB,
};

struct sampled {
    struct subject subject;
    struct buffer backlog;
    bool refused; /* stays listed, so that it is neither tried nor reported again */
};

struct sampler {
    struct run *run;
    const struct sampling *sampling;
    VECTOR(struct sampled) processes;
    uint64_t start, period, ticks_taken, ticks_missed;
    uint64_t next_search, next_progress;
    uint64_t backlog_start; /* zero when nothing is waiting */
    bool has_backlog;       /* perf rings hold samples, so missed ticks are made up for */
    bool depends_on_ticks;  /* a missed one may have cost a sample */
    bool shows_progress;
    bool failed;
    struct error *error;
};

static volatile sig_atomic_t interrupted;

static void on_interrupt(UNUSED int number)
{
    interrupted = true;
}

/* A second signal has its usual effect, in case the output is blocked. */
static void end_on_signal(int number)
{
    struct sigaction action = {.sa_handler = on_interrupt,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(number, &action, NULL);
}

static void add_process(struct sampler *sampler, pid_t pid)
{
    for (size_t index = 0; index < sampler->processes.count; index++) {
        if (sampler->processes.items[index].subject.pid == pid) {
            return;
        }
    }
    VECTOR_PUSH(&sampler->processes, (struct sampled){.subject.pid = pid});
}

static void add_descendants(struct sampler *sampler)
{
    uint64_t start = monotonic_nanoseconds();
    if (!sampler->sampling->children || start < sampler->next_search) {
        return;
    }
    struct pid_list pids = {0};
    if (pid_list_has(sampler->sampling->roots, getpid())) {
        VECTOR_PUSH(&pids, getpid());
    }
    for (size_t index = 0; index < sampler->processes.count; index++) {
        VECTOR_PUSH(&pids, sampler->processes.items[index].subject.pid);
    }
    size_t known = pids.count;
    proc_add_descendants(&pids, tracer_pid());
    for (size_t index = known; index < pids.count; index++) {
        add_process(sampler, pids.items[index]);
    }
    VECTOR_DEINIT(&pids);
    sampler->next_search = start + (monotonic_nanoseconds() - start) * SEARCH_TIME_SHARE;
}

static enum live_result sample_one(struct sampler *sampler, struct sampled *sampled,
                                   struct error *error)
{
    if (sampled->refused) {
        return proc_is_gone(sampled->subject.pid) ? LIVE_GONE : LIVE_DONE;
    }
    sampled->subject.backlog = sampler->backlog_start ? &sampled->backlog : NULL;
    enum live_result result = take_snapshot(sampler->run, &sampled->subject, error);
    const struct process *process = sampled->subject.process;
    sampler->has_backlog |= process && process->profile.has_backlog;
    sampler->depends_on_ticks |= process && process->profile.depends_on_ticks;
    return result;
}

static void close_sampled(struct sampled *sampled)
{
    process_close(sampled->subject.process);
    buffer_deinit(&sampled->backlog);
}

/* `named` is how many of the processes must not fail: those that the user named, at first. */
static bool sample_all(struct sampler *sampler, size_t named, struct error *error)
{
    size_t kept = 0;
    bool done = true;
    sampler->has_backlog = false;
    for (size_t index = 0; index < sampler->processes.count; index++) {
        struct sampled sampled = sampler->processes.items[index];
        enum live_result result = done ? sample_one(sampler, &sampled, error) : LIVE_DONE;
        if (result == LIVE_GONE && !capture_write_backlog(sampler->run, &sampled.backlog, error)) {
            result = LIVE_WRITE_FAILED;
        }
        if (result == LIVE_WRITE_FAILED || (result != LIVE_DONE && index < named)) {
            done = false;
        } else if (result == LIVE_REFUSED) {
            notices_add(&sampler->run->notices, "%s", error->message);
            sampler->run->notices.finding = sampled.refused = true;
        }
        if (result == LIVE_GONE && sampled.backlog.count == 0) {
            close_sampled(&sampled);
        } else {
            sampler->processes.items[kept++] = sampled;
        }
    }
    sampler->processes.count = kept;
    return done;
}

static bool backlogs_are_due(const struct sampler *sampler)
{
    size_t size = 0;
    for (size_t index = 0; index < sampler->processes.count; index++) {
        size += sampler->processes.items[index].backlog.count;
    }
    return size >= BACKLOG_SIZE ||
           monotonic_nanoseconds() + sampler->period >= sampler->backlog_start + BACKLOG_TIME;
}

static bool write_backlogs(struct sampler *sampler, struct error *error)
{
    sampler->backlog_start = 0;
    for (size_t index = 0; index < sampler->processes.count; index++) {
        if (!capture_write_backlog(sampler->run, &sampler->processes.items[index].backlog, error)) {
            return false;
        }
    }
    return true;
}

static void show_progress(struct sampler *sampler)
{
    uint64_t now = monotonic_nanoseconds();
    if (sampler->shows_progress && now >= sampler->next_progress) {
        char line[PROGRESS_SIZE];
        snprintf(line, sizeof(line),
                 "%.1f s, %" PRIu64 " samples, %" PRIu64 " missed; Ctrl-C finishes",
                 (double)(now - sampler->start) / NANOSECONDS_PER_SECOND, sampler->ticks_taken,
                 sampler->depends_on_ticks ? sampler->ticks_missed : 0);
        sampler->run->show_progress(line);
        sampler->next_progress = now + PROGRESS_INTERVAL;
    }
}

static bool goes_on(const struct sampler *sampler)
{
    if (sampler->sampling->keep_going) {
        return sampler->sampling->keep_going(sampler->sampling->context);
    }
    for (size_t index = 0; index < sampler->processes.count && !interrupted; index++) {
        if (!sampler->processes.items[index].refused) {
            return true;
        }
    }
    return false;
}

/* Ticks lie on a fixed grid: those that have passed are counted, not made up in a burst. */
static bool await_tick(struct sampler *sampler)
{
    const struct snapshot_options *options = sampler->run->options;
    if (options->count && sampler->ticks_taken == options->count) {
        return false;
    }
    double ticks_in_duration = ceil(options->duration * options->rate);
    uint64_t limit = options->duration > 0 && ticks_in_duration < (double)INT64_MAX
                         ? (uint64_t)ticks_in_duration
                         : UINT64_MAX;
    uint64_t due = sampler->ticks_taken + sampler->ticks_missed;
    uint64_t current = (monotonic_nanoseconds() - sampler->start) / sampler->period;
    uint64_t next = min_u64(sampler->has_backlog ? due : max_u64(due, current), limit);
    sampler->ticks_missed += next - min_u64(due, next);
    if (next == limit) {
        return false;
    }
    struct timespec deadline = timespec_of(sampler->start + next * sampler->period);
    while (goes_on(sampler)) {
        if (next <= current ||
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) != EINTR) {
            return true;
        }
    }
    return false;
}

static void take_sample(struct sampler *sampler, size_t named)
{
    add_descendants(sampler);
    if (sampler->processes.count > 1 && !sampler->backlog_start) {
        sampler->backlog_start = monotonic_nanoseconds();
    }
    bool done = sample_all(sampler, named, sampler->error);
    done = done && (!backlogs_are_due(sampler) || write_backlogs(sampler, sampler->error));
    /* The first sample reads the layout and fills the caches, so the grid starts after it. */
    if (sampler->ticks_taken++ == 0) {
        sampler->start = monotonic_nanoseconds();
    }
    sampler->failed = !done;
    show_progress(sampler);
}

static void finish(struct sampler *sampler)
{
    struct error later_error;
    sampler->failed |= !write_backlogs(sampler, sampler->failed ? &later_error : sampler->error);
    if (sampler->shows_progress) {
        sampler->run->show_progress(NULL);
    }
    if (sampler->ticks_missed > 0 && sampler->depends_on_ticks) {
        notices_add(&sampler->run->notices,
                    "missed %" PRIu64 " of %" PRIu64
                    " ticks: sampling, or the reader of its output, fell behind; lower -r",
                    sampler->ticks_missed, sampler->ticks_missed + sampler->ticks_taken);
    }
    for (size_t index = 0; index < sampler->processes.count; index++) {
        close_sampled(&sampler->processes.items[index]);
    }
    VECTOR_DEINIT(&sampler->processes);
}

bool live_sample(struct run *run, const struct sampling *sampling, struct error *error)
{
    struct sampler sampler = {
        .run = run,
        .sampling = sampling,
        .error = error,
        .period = max_u64((uint64_t)(NANOSECONDS_PER_SECOND / run->options->rate), 1),
        .depends_on_ticks = !run->options->running_only,
        .shows_progress = !sampling->keep_going && run->show_progress,
    };
    for (size_t index = 0; index < sampling->roots->count; index++) {
        if (sampling->roots->items[index] != getpid()) {
            add_process(&sampler, sampling->roots->items[index]);
        }
    }
    size_t named = 0;
    if (!sampling->keep_going) {
        named = sampler.processes.count;
        end_on_signal(SIGINT);
        end_on_signal(SIGTERM);
    }
    prctl(PR_SET_TIMERSLACK, 1UL);
    take_sample(&sampler, named);
    while (!sampler.failed && await_tick(&sampler)) {
        take_sample(&sampler, 0);
    }
    finish(&sampler);
    return !sampler.failed;
}
