#include "sampler.h"

#include "take.h"
#include "tracer.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    PROGRESS_INTERVAL = 250 * NANOSECONDS_PER_MILLISECOND,
    /* Finding descendants reads all of /proc: spend this share of the time on it. */
    SEARCH_TIME_SHARE = 20,
};

#define ERASE_LINE "\r\033[K"

struct sampled {
    struct subject subject;
    bool refused; /* stays listed, so that it is neither tried nor reported again */
};

struct sampler {
    struct run *run;
    const struct sampling *sampling;
    VECTOR(struct sampled) processes;
    uint64_t start, period, ticks_taken, ticks_missed;
    uint64_t next_search, next_progress;
    bool shows_progress;
    bool finished, failed;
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
    proc_add_descendants(&pids);
    for (size_t index = known; index < pids.count; index++) {
        add_process(sampler, pids.items[index]);
    }
    VECTOR_DEINIT(&pids);
    sampler->next_search = start + (monotonic_nanoseconds() - start) * SEARCH_TIME_SHARE;
}

/* `named` is how many of the processes must not fail: those that the user named, at first. */
static bool sample_all(struct sampler *sampler, size_t named, struct error *error)
{
    size_t kept = 0;
    bool done = true;
    for (size_t index = 0; index < sampler->processes.count; index++) {
        struct sampled sampled = sampler->processes.items[index];
        enum live_result result = LIVE_DONE;
        if (sampled.refused) {
            result = kill(sampled.subject.pid, 0) != 0 && errno == ESRCH ? LIVE_GONE : LIVE_DONE;
        } else if (done) {
            result = take_snapshot(sampler->run, &sampled.subject, error);
        }
        if (tracer_is_spent() || result == LIVE_WRITE_FAILED ||
            (result != LIVE_DONE && index < named)) {
            done = false;
        } else if (result == LIVE_REFUSED) {
            notices_add(&sampler->run->notices, "%s", error->message);
            sampler->run->notices.finding = sampled.refused = true;
        }
        if (result == LIVE_GONE) {
            process_close(sampled.subject.process);
        } else {
            sampler->processes.items[kept++] = sampled;
        }
    }
    sampler->processes.count = kept;
    return done;
}

static void show_progress(struct sampler *sampler)
{
    uint64_t now = monotonic_nanoseconds();
    if (sampler->shows_progress && now >= sampler->next_progress) {
        fprintf(stderr,
                ERASE_LINE "btsnap: %.1f s, %" PRIu64 " samples, %" PRIu64
                           " missed; Ctrl-C finishes\r",
                (double)(now - sampler->start) / NANOSECONDS_PER_SECOND, sampler->ticks_taken,
                sampler->ticks_missed);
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
    uint64_t next = min_u64(max_u64(due, current), limit);
    sampler->ticks_missed += next - min_u64(due, next);
    if (next == limit) {
        return false;
    }
    struct timespec deadline = timespec_of(sampler->start + next * sampler->period);
    while (goes_on(sampler)) {
        if (next == current ||
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) != EINTR) {
            return true;
        }
    }
    return false;
}

static void take_sample(struct sampler *sampler, size_t named)
{
    add_descendants(sampler);
    bool done = sample_all(sampler, named, sampler->error);
    if (tracer_is_spent()) {
        return;
    }
    /* The first sample reads the layout and fills the caches, so the grid starts after it. */
    if (sampler->ticks_taken++ == 0) {
        sampler->start = monotonic_nanoseconds();
    }
    sampler->finished = sampler->failed = !done;
    show_progress(sampler);
}

static void take_samples(void *argument)
{
    struct sampler *sampler = argument;
    while (!sampler->finished && !tracer_is_spent()) {
        sampler->finished = !await_tick(sampler);
        if (!sampler->finished) {
            take_sample(sampler, 0);
        }
    }
}

static void finish(struct sampler *sampler)
{
    fputs(sampler->shows_progress ? ERASE_LINE : "", stderr);
    if (sampler->ticks_missed > 0) {
        notices_add(&sampler->run->notices,
                    "missed %" PRIu64 " of %" PRIu64
                    " ticks: sampling, or the reader of its output, fell behind; lower -r",
                    sampler->ticks_missed, sampler->ticks_missed + sampler->ticks_taken);
    }
    for (size_t index = 0; index < sampler->processes.count; index++) {
        process_close(sampler->processes.items[index].subject.process);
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
        .shows_progress = !sampling->keep_going && isatty(STDERR_FILENO),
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
    /* One tracer serves until a thread fails to stop. From then on each sample gets its own. */
    struct error no_thread;
    tracer_host(take_samples, &sampler, &no_thread);
    take_samples(&sampler);
    finish(&sampler);
    return !sampler.failed;
}
