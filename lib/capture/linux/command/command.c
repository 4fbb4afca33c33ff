/* btsnap -- COMMAND: runs it, and captures its crashes, its hang, or samples of it. */
#include "capture/linux/command/tree.h"
#include "capture/linux/command/watch.h"
#include "capture/linux/sample/sampler.h"
#include "capture/linux/stop/tracer.h"
#include "capture/linux/waits/waits.h"
#include "capture/sources.h"

#include <unistd.h>

#define NO_DEADLINE UINT64_MAX

struct command {
    struct run *run;
    struct child child;
    struct tree tree;
    uint64_t deadline;
    uint64_t endings_seen;   /* a bit for each signal that has told btsnap to end */
    bool captured;           /* a crash or a hang */
    bool failed;             /* something that should be in the output is not */
    struct notices progress; /* shown at once */
    struct notices crashes;  /* shown only if the command fails */
};

static void report_failure(struct command *command, const struct error *error)
{
    notices_add(&command->progress, "%s", error->message);
    run_report(command->run, &command->progress);
    command->failed = true;
}

static void capture_process(struct command *command, pid_t pid, const char *reason,
                            const struct live_crash *crash)
{
    struct error error;
    enum live_result result = live_capture(command->run, pid, reason, crash, &error);
    command->captured |= result == LIVE_DONE && command->run->snapshots_written > 0;
    if (result != LIVE_DONE && result != LIVE_GONE) {
        report_failure(command, &error);
    }
}

static void capture_crash(void *context, pid_t pid, const struct live_crash *crash)
{
    struct command *command = context;
    struct proc_stat stat = {0};
    proc_read_stat(pid, &stat);
    uint64_t written = command->run->snapshots_written;
    capture_process(command, pid, "crash", crash);
    if (crash->signal) {
        notices_add(&command->crashes, "%s (pid %d) crashed with %s", stat.name, pid,
                    crash->signal);
    } else if (command->run->snapshots_written > written) {
        notices_add(&command->crashes, "%s (pid %d) panicked", stat.name, pid);
    }
}

static bool is_watched(const struct command *command, pid_t pid)
{
    return command->run->options->on_crash &&
           proc_read_status_number(pid, "TracerPid") == (uint64_t)gettid();
}

/* Once for each signal: the command may survive it, and is still watched then. */
static void capture_before_end(void *context, int number)
{
    struct command *command = context;
    if (command->endings_seen & proc_signal_bit(number)) {
        return;
    }
    command->endings_seen |= proc_signal_bit(number);
    notices_add(&command->crashes, "%s was told to end: %s", command->run->options->command[0],
                strsignal(number));
    struct pid_list pids = {0};
    tree_list(&command->tree, &pids);
    for (size_t i = 0; i < pids.count; i++) {
        static const struct live_crash no_thread;
        capture_process(command, pids.items[i], "terminated",
                        is_watched(command, pids.items[i]) ? &no_thread : NULL);
    }
    VECTOR_DEINIT(&pids);
}

static void capture_and_end_tree(struct command *command)
{
    const struct snapshot_options *options = command->run->options;
    notices_add(&command->progress, "%s timed out after %g s", options->command[0],
                options->timeout);
    run_report(command->run, &command->progress);
    struct pid_list pids = {0};
    tree_list(&command->tree, &pids);
    waits_begin_capture(command->run, &pids);
    for (size_t i = 0; i < pids.count; i++) {
        capture_process(command, pids.items[i], "timeout", NULL);
    }
    waits_end_capture(command->run);
    VECTOR_DEINIT(&pids);
    command->child.told_to_end = NULL;
    size_t survivors = tree_end(&command->tree, &command->child);
    if (survivors > 0) {
        notices_add(&command->progress, "%zu of its processes could not be ended", survivors);
    }
}

static bool is_running(struct command *command)
{
    child_reap(&command->child);
    return !command->child.ended && monotonic_nanoseconds() < command->deadline;
}

static bool between_samples(void *context)
{
    struct command *command = context;
    child_relay_signals(&command->child, 0);
    return is_running(command);
}

/* Returns when the command has ended, or at the deadline. */
static void supervise(struct command *command)
{
    const struct snapshot_options *options = command->run->options;
    struct child *child = &command->child;
    struct error error;
    child->told_to_end = options->sampling ? NULL : capture_before_end;
    child->context = command;
    if (options->on_crash) {
        struct watch_request request = {child, command->deadline, &command->run->notices,
                                        capture_crash, command};
        if (!watch_for_crashes(&request, &error)) {
            report_failure(command, &error);
            child_abandon(child);
        }
    } else {
        child_release(child);
    }
    if (options->sampling) {
        child_await_exec(child);
        /* Orphans become btsnap's children, so btsnap is the root. */
        struct pid_list roots = {&(pid_t){getpid()}, 1, 1};
        struct sampling sampling = {&roots, true, between_samples, command};
        if (!live_sample(command->run, &sampling, &error)) {
            report_failure(command, &error);
        }
    }
    child_await(child, command->deadline);
}

/* The command's own failure says more than ours, so that status is the one that is kept. */
static struct command_outcome finish(struct command *command, int status)
{
    struct run *run = command->run;
    bool sampled = run->options->sampling;
    bool keep = sampled ? run->snapshots_written > 0 : command->captured && status != EXIT_SUCCESS;
    struct error error;
    if (!output_close(&run->output, keep, &error) && keep) {
        report_failure(command, &error);
        keep = false;
    }
    run_report(run, &command->progress);
    if (sampled || status != EXIT_SUCCESS) {
        run_report(run, &command->crashes);
        run_report(run, &run->notices);
    }
    bool hides_failure = status == EXIT_SUCCESS && sampled && command->failed;
    return (struct command_outcome){hides_failure ? EXIT_COMMAND_NOT_RUN : status, keep};
}

struct command_outcome snapshot_command(struct run *run)
{
    const struct snapshot_options *options = run->options;
    struct command command = {.run = run, .deadline = NO_DEADLINE};
    /* After a crash the command may yet succeed, and then an older file must still be there. */
    run->output.replaces_input |= !options->sampling;
    double limit = options->timeout * NANOSECONDS_PER_SECOND;
    if (limit > 0 && limit < (double)INT64_MAX) {
        command.deadline = monotonic_nanoseconds() + (uint64_t)limit;
    }
    tree_init(&command.tree);

    int status = EXIT_COMMAND_NOT_RUN;
    struct error error;
    if (child_start(&command.child, run, &error)) {
        supervise(&command);
        status = command.child.ended ? command.child.status : STATUS_TIMED_OUT;
        if (!command.child.ended) {
            capture_and_end_tree(&command);
        }
    } else {
        report_failure(&command, &error);
    }
    tracer_finish();
    struct command_outcome outcome = finish(&command, status);
    child_deinit(&command.child);
    tree_deinit(&command.tree);
    notices_deinit(&command.crashes);
    notices_deinit(&command.progress);
    return outcome;
}
