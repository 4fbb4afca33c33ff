#include "capture/linux/stop/sleeps.h"

#include "capture/linux/proc.h"

#include <sched.h>
#include <unistd.h>

enum { SHORTEST_POLL_PERIOD = 10 * NANOSECONDS_PER_MILLISECOND, POLL_TIME_SHARE = 100 };

static VECTOR(struct sleep_mark) marks; /* sorted */
static uint64_t next_poll;

/* `se.exec_start` in kernel/sched/debug.c of Linux 6.1, which not every kernel is built with. */
static uint64_t read_scheduler_time(pid_t tid)
{
    char text[PROC_TEXT_SIZE];
    const char *line = proc_read_text(tid, "sched", text) ? strstr(text, "\nse.exec_start") : NULL;
    const char *colon = line ? strchr(line, ':') : NULL;
    if (!colon) {
        return 0;
    }
    char *fraction;
    uint64_t milliseconds = strtoull(colon + 1, &fraction, 10);
    return milliseconds * NANOSECONDS_PER_MILLISECOND + strtoull(fraction + 1, NULL, 10);
}

static uint64_t count_sleeps(const char *status)
{
    return proc_status_number(status, "voluntary_ctxt_switches", 10);
}

/* False if the thread is gone. */
static bool look_at(struct sleep_mark *mark)
{
    char status[PROC_TEXT_SIZE];
    if (!proc_read_text((pid_t)mark->tid, "status", status)) {
        return false;
    }
    uint64_t count = strstr(status, "\nState:\tS") ? count_sleeps(status) : 0;
    if (count != mark->count) {
        *mark = (struct sleep_mark){mark->tid, count, .seen_time = monotonic_nanoseconds()};
    }
    return true;
}

void sleep_mark_update(struct sleep_mark *mark)
{
    struct proc_stat stat;
    if (look_at(mark) && mark->count > 0 && proc_read_thread_stat((pid_t)mark->tid, &stat)) {
        mark->scheduler_time = read_scheduler_time((pid_t)mark->tid);
        mark->processor = stat.processor;
    }
}

/* Where the thread's mark is, or belongs. */
static size_t place_of(uint64_t tid)
{
    return count_at_or_below(marks.items, marks.count, sizeof(*marks.items), tid - 1);
}

static struct sleep_mark *find(uint64_t tid)
{
    size_t place = place_of(tid);
    return place < marks.count && marks.items[place].tid == tid ? &marks.items[place] : NULL;
}

void sleeps_add(const struct sleep_mark *mark)
{
    size_t place = place_of(mark->tid);
    if (!find(mark->tid)) {
        VECTOR_RESERVE(&marks, 1);
        memmove(&marks.items[place + 1], &marks.items[place],
                (marks.count++ - place) * sizeof(*mark));
    }
    marks.items[place] = *mark;
}

void sleeps_track(pid_t tid)
{
    if (!find((uint64_t)tid)) {
        sleeps_add(&(struct sleep_mark){.tid = (uint64_t)tid});
    }
}

uint64_t sleeps_poll(void)
{
    if (monotonic_nanoseconds() < next_poll) {
        return next_poll;
    }
    uint64_t start = monotonic_nanoseconds();
    size_t kept = 0;
    for (size_t index = 0; index < marks.count; index++) {
        if (look_at(&marks.items[index])) {
            marks.items[kept++] = marks.items[index];
        }
    }
    marks.count = kept;
    /* Each mark takes about this long. The clock would also count the time spent preempted. */
    enum { MARK_COST = 20 * 1000 };
    next_poll = start + max_u64(SHORTEST_POLL_PERIOD, kept * MARK_COST * POLL_TIME_SHARE);
    return next_poll;
}

/* Each processor's scheduler has its own clock, which leaves out the time stolen from it. */
static uint64_t scheduler_time_on(unsigned processor)
{
    cpu_set_t allowed;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0 ||
        sched_setaffinity(0, sizeof(only), &only) != 0) {
        return 0;
    }
    /* Asking for its processor time brings the caller's own entry up to date. */
    clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    uint64_t time = read_scheduler_time(gettid());
    sched_setaffinity(0, sizeof(allowed), &allowed);
    return time;
}

uint64_t sleeps_start_of_last(pid_t tid)
{
    const struct sleep_mark *mark = find((uint64_t)tid);
    char status[PROC_TEXT_SIZE];
    /* The stop counts as one more sleep. */
    if (!mark || mark->count == 0 || !proc_read_text(tid, "status", status) ||
        count_sleeps(status) != mark->count + 1) {
        return 0;
    }
    uint64_t scheduler_now = mark->scheduler_time ? scheduler_time_on(mark->processor) : 0;
    uint64_t asleep = scheduler_now - min_u64(scheduler_now, mark->scheduler_time);
    uint64_t now = monotonic_nanoseconds();
    return min_u64(mark->seen_time, now - min_u64(now, asleep));
}

void sleeps_clear(void)
{
    VECTOR_DEINIT(&marks);
    next_poll = 0;
}
