/* Known work beside idle threads, for profiles and for measuring what a snapshot costs. */
#include "common.h"

enum { DEPTH = 40, UNIT = 50000, STALL_THRESHOLD = 20000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static atomic_int waiting;
static _Atomic int64_t longest_stall, time_stalled;

static FRAME void wait_deep(int depth)
{
    if (depth > 0) {
        wait_deep(depth - 1);
    } else {
        pthread_mutex_lock(&lock);
        waiting++;
        while (waiting > 0) {
            pthread_cond_wait(&never, &lock);
        }
    }
    KEEP_FRAME();
}

static void *idle_deep(void *unused)
{
    wait_deep(DEPTH);
    return unused;
}

static void start_idle_threads(const char *count)
{
    for (long index = number(count); index > 0; index--) {
        start_thread("idle", idle_deep, NULL);
    }
    while (waiting < number(count)) {
        usleep(1000);
    }
}

static void idle_only(const char *count)
{
    start_idle_threads(count);
    puts("ready");
    idle(NULL);
}

static long unit = UNIT;

static FRAME void spin(long units)
{
    for (long count = units * unit; count > 0; count--) {
        KEEP_FRAME();
    }
}

static FRAME void seventy(void)
{
    spin(7);
    KEEP_FRAME();
}

static FRAME void twenty(void)
{
    spin(2);
    KEEP_FRAME();
}

static FRAME void ten(void)
{
    spin(1);
    KEEP_FRAME();
}

static void split(const char *idle_count)
{
    start_idle_threads(idle_count);
    puts("ready");
    for (;;) {
        seventy();
        twenty();
        ten();
    }
}

/* The same split in bursts of so many microseconds, with sleeps between. */
static void bursts(const char *microseconds)
{
    enum { TRIAL_UNITS = 1000, SHORTEST_SLEEP = 100, SLEEP_SPREAD = 200 };
    int64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    spin(TRIAL_UNITS);
    int64_t trial_time = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
    unit = number(microseconds) * 100 * TRIAL_UNITS * UNIT / trial_time;
    puts("ready");
    for (;; usleep((unsigned)(SHORTEST_SLEEP + random() % SLEEP_SPREAD))) {
        seventy();
        twenty();
        ten();
    }
}

/* Prints how long each round of equal work takes, in nanoseconds. */
static void rounds(const char *unused)
{
    (void)unused;
    for (puts("ready");;) {
        int64_t start = nanoseconds(CLOCK_MONOTONIC);
        spin(400);
        printf("%lld\n", (long long)(nanoseconds(CLOCK_MONOTONIC) - start));
    }
}

static FRAME void split_deep(int depth)
{
    volatile char room[1024];
    room[0] = 0;
    depth > 0 ? split_deep(depth - 1) : split("0");
    KEEP_FRAME();
}

/* The same on a stack of so many KiB. */
static void deep(const char *depth)
{
    split_deep((int)number(depth));
}

static void *watch_clock(void *unused)
{
    for (int64_t before = nanoseconds(CLOCK_MONOTONIC);;) {
        int64_t now = nanoseconds(CLOCK_MONOTONIC);
        if (now - before > STALL_THRESHOLD) {
            time_stalled += now - before;
            if (now - before > longest_stall) {
                longest_stall = now - before;
            }
        }
        before = now;
    }
    return unused;
}

/* On each SIGUSR1, prints the busy thread's longest and total stall since the last, in nanoseconds.
 */
static void stalls(const char *idle_count)
{
    start_idle_threads(idle_count);
    cpu_set_t allowed;
    cpu_set_t last;
    require(sched_getaffinity(0, sizeof(allowed), &allowed) == 0, "sched_getaffinity");
    for (size_t processor = 0; processor < CPU_SETSIZE; processor++) {
        if (CPU_ISSET(processor, &allowed)) {
            CPU_ZERO(&last);
            CPU_SET(processor, &last);
        }
    }
    pthread_setaffinity_np(start_thread("busy", watch_clock, NULL), sizeof(last), &last);
    for (;;) {
        await_cue();
        printf("%lld %lld\n", (long long)atomic_exchange(&longest_stall, 0),
               (long long)atomic_exchange(&time_stalled, 0));
    }
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {{"idle", idle_only}, {"split", split}, {"stalls", stalls},
                                        {"bursts", bursts},  {"deep", deep},   {"rounds", rounds}};
    return run_mode(modes, COUNT_OF(modes), argc, argv);
}
