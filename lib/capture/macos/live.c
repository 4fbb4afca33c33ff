/* btsnap -p on macOS: one snapshot of each process, with all its threads paused together. */
#include "base/clock.h"
#include "capture/macos/task.h"
#include "capture/sources.h"
#include "object/macho_format.h"
#include "target/macho_process.h"

static bool select_threads(struct capture *capture, struct error *error)
{
    return capture_select_threads(capture) ||
           error_set(error, "cannot read process %" PRId64 ": no such thread",
                     capture->snapshot.pid);
}

static bool copy_while_paused(struct capture *capture, struct mach_task *task, struct error *error)
{
    struct snapshot *snapshot = &capture->snapshot;
    capture_refresh(capture);
    if (!task_read_threads(task, snapshot, error) || !select_threads(capture, error)) {
        return false;
    }
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        struct thread *thread = &snapshot->threads.items[i];
        struct extent stack = capture_stack_extent(capture, thread);
        recorder_copy_block(&capture->recorder, stack.address, stack.size);
        if (capture_needs_pause(capture, thread)) {
            capture_walk(capture, thread);
        }
    }
    if (capture->run->options->full) {
        capture_keep_writable(capture);
    }
    return true;
}

/* The main thread's stack has to be known before the pause, and its sp is enough to tell which. */
static bool hide_arguments(struct capture *capture, struct mach_task *task, struct error *error)
{
    const char *path;
    bool ok = task_read_threads(task, &capture->snapshot, error);
    capture->private_start = macho_process_find_arguments(&capture->snapshot, &task->memory, &path);
    capture->snapshot.threads.count = 0;
    return ok;
}

static bool capture_task(struct run *run, struct mach_task *task, struct error *error)
{
    CLEANUP(capture_deinit) struct capture capture;
    capture_init(&capture, run, task_arch(), &task->memory);
    capture_begin(&capture, false);
    struct snapshot *snapshot = &capture.snapshot;
    snapshot->time = clock_nanoseconds(CLOCK_REALTIME);
    snapshot->os = "macos";
    snapshot->source = "live";
    snapshot->pid = task->pid;
    snapshot->simultaneous = true;
    snapshot->pointer_signature_mask = macho_signature_mask(snapshot->arch);
    if (!task_read_layout(task, snapshot, error) || !hide_arguments(&capture, task, error)) {
        return false;
    }
    capture_prepare(&capture);

    uint64_t start = monotonic_nanoseconds();
    bool ok = task_pause(task, error) && copy_while_paused(&capture, task, error);
    task_unpause(task);
    snapshot->pause = monotonic_nanoseconds() - start;

    for (size_t i = 0; ok && i < snapshot->threads.count; i++) {
        if (!snapshot->threads.items[i].stack.end) {
            capture_walk(&capture, &snapshot->threads.items[i]);
        }
    }
    return ok && capture_write(&capture, error);
}

bool snapshot_live(struct run *run, struct error *error)
{
    const struct snapshot_options *options = run->options;
    if (options->sampling || options->rolling || options->children) {
        return error_set(error, "cannot use -n, -d, -r, --rolling or --children: they need Linux");
    }
    for (size_t i = 0; i < options->pids.count; i++) {
        CLEANUP(task_close) struct mach_task task;
        if (!task_open(&task, options->pids.items[i], error) || !capture_task(run, &task, error)) {
            return false;
        }
    }
    return true;
}

bool snapshot_find_processes(const char *name, UNUSED struct pid_list *pids, struct error *error)
{
    return error_set(error, "cannot find %s: looking for a process by name needs Linux", name);
}
