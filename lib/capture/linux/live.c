#include "capture/linux/live.h"

#include "capture/linux/sample/sampler.h"
#include "capture/linux/stop/tracer.h"
#include "capture/linux/take.h"
#include "capture/linux/waits/waits.h"
#include "capture/linux/zombie.h"
#include "capture/sources.h"

#include <signal.h>

enum live_result live_capture(struct run *run, pid_t pid, const char *reason,
                              const struct live_crash *crash, struct error *error)
{
    struct subject subject = {.pid = pid, .reason = reason, .crash = crash};
    enum live_result result = take_snapshot(run, &subject, error);
    process_close(subject.process);
    return result;
}

/*
 * A process that fails costs the others nothing; the last failure is the run's. Those after the
 * first `named` are descendants, which are free to exit.
 */
static bool capture_each(struct run *run, const struct pid_list *pids, size_t named,
                         struct error *error)
{
    bool failed = false;
    waits_begin_capture(run, pids);
    for (size_t index = 0; index < pids->count; index++) {
        struct error failure;
        enum live_result result = live_capture(run, pids->items[index], NULL, NULL, &failure);
        if (result == LIVE_GONE && index >= named) {
            result =
                zombie_capture(run, pids->items[index], &failure) ? LIVE_DONE : LIVE_WRITE_FAILED;
        }
        if (result == LIVE_DONE) {
            continue;
        }
        if (failed) {
            notices_add(&run->notices, "%s", error->message);
        }
        *error = failure;
        failed = true;
        if (result == LIVE_WRITE_FAILED) {
            break;
        }
    }
    waits_end_capture(run);
    return !failed;
}

static bool check_threads(const struct snapshot_options *options, const struct pid_list *pids,
                          struct error *error)
{
    for (size_t index = 0; index < options->tids.count; index++) {
        pid_t tid = options->tids.items[index];
        if (!pid_list_has(pids, proc_process_of_thread(tid))) {
            return error_set(error, "cannot find thread %d: it is not in process %d%s", tid,
                             options->pids.items[0], pids->count > 1 ? " or the others" : "");
        }
    }
    return true;
}

bool snapshot_live(struct run *run, struct error *error)
{
    const struct snapshot_options *options = run->options;
    struct pid_list pids = {0};
    for (size_t index = 0; index < options->pids.count; index++) {
        pid_list_add_once(&pids, proc_process_of_thread(options->pids.items[index]));
    }
    struct pid_list named = pids;
    if (options->children) {
        proc_add_descendants(&pids, tracer_pid());
        named.items = pids.items;
    }
    struct sampling sampling = {.roots = &named, .children = options->children};
    bool done = check_threads(options, &pids, error) &&
                (options->sampling ? live_sample(run, &sampling, error)
                                   : capture_each(run, &pids, named.count, error));
    tracer_finish();
    VECTOR_DEINIT(&pids);
    return done;
}
