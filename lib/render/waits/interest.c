#include "render/waits/interest.h"

#include "base/text.h"

static enum wait_interest interest_of_pipe(const struct snapshot *snapshot,
                                           const struct wait_info *wait)
{
    for (size_t index = 0; index < wait->process_count; index++) {
        /* An event loop wakes itself in this way. A lone thread has left the other end open. */
        if (wait->processes[index].pid == snapshot->pid) {
            bool is_alone = wait->process_count == 1 && snapshot->threads.count == 1;
            return is_alone && !wait->timed ? WAIT_TELLING : WAIT_IDLE;
        }
    }
    return wait->process_count > 0 ? WAIT_ROUTINE : WAIT_IDLE;
}

static enum wait_interest interest_of_descriptor(const struct snapshot *snapshot,
                                                 const struct wait_info *wait)
{
    const struct wait_descriptor *descriptor = wait->descriptor;
    bool reads = text_equal(descriptor->operation, "read");
    if (reads && text_equal(wait->kind, WAIT_PIPE)) {
        return interest_of_pipe(snapshot, wait);
    }
    if (reads || text_equal(wait->kind, WAIT_POLL)) {
        bool has_other_end = wait->owner_pid && wait->owner_pid != snapshot->pid;
        return descriptor->inbound ? WAIT_IDLE
               : descriptor->peer  ? WAIT_TELLING
               : has_other_end     ? WAIT_ROUTINE
                                   : WAIT_IDLE;
    }
    return text_equal(descriptor->operation, "accept") || text_equal(wait->kind, WAIT_SHARED_MEMORY)
               ? WAIT_IDLE
               : WAIT_TELLING;
}

enum wait_interest wait_interest_of(const struct snapshot *snapshot, const struct wait_info *wait)
{
    if (wait->descriptor) {
        return interest_of_descriptor(snapshot, wait);
    }
    if (text_equal(wait->kind, WAIT_THREAD) || text_equal(wait->kind, WAIT_TASK)) {
        return WAIT_IDLE;
    }
    if (text_equal(wait->kind, WAIT_CHILD)) {
        return wait->process_count == 1 ? WAIT_ROUTINE : WAIT_IDLE;
    }
    return wait->owner || wait->owner_task || wait->owner_name ? WAIT_TELLING : WAIT_IDLE;
}
