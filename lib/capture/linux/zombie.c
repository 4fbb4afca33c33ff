#include "capture/linux/zombie.h"

#include "capture/linux/stop/tracee.h"
#include "capture/linux/take.h"

#include <unistd.h>

bool zombie_capture(struct run *run, pid_t pid, struct error *error)
{
    struct proc_stat stat;
    if (!proc_read_stat(pid, &stat) || stat.state != 'Z' ||
        !snapshot_options_want_thread(run->options, pid)) {
        return true;
    }
    /* The kernel has forgotten its program, and a snapshot needs some architecture. */
    const struct arch *arch = tracee_arch(stat.parent);
    arch = arch ? arch : tracee_arch(getpid());
    if (!arch) {
        return true;
    }
    struct memory nothing = memory_of_bytes(0, (struct bytes){0}, arch->encoding);
    struct capture capture;
    capture_init(&capture, run, arch, &nothing);
    capture_begin(&capture, false);
    struct snapshot *snapshot = &capture.snapshot;
    take_describe_process(snapshot, pid, &stat);
    snapshot->simultaneous = true;
    VECTOR_PUSH(&snapshot->threads,
                (struct thread){.tid = pid,
                                .name = stat.name,
                                .state = "zombie",
                                .note = "it has exited, and its parent has not waited for it"});
    bool written = capture_still_target(&capture, error);
    run->last_writer = NULL;
    capture_deinit(&capture);
    return written;
}
