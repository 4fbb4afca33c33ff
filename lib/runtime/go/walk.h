/* From a Go frame to its caller: on one stack, and across the runtime's switches of stack. */
#pragma once

#include "runtime/go/sites.h"

/* A frame as Go's tables need it. `link` is the link register, or zero if that is unknown. */
struct go_frame {
    uint64_t pc, sp, link;
    bool interrupted;
};

static inline uint64_t go_frame_address(const struct go_frame *frame)
{
    return frame->interrupted ? frame->pc : frame->pc - 1;
}

/* The bytes between a frame's sp and the arguments of what it calls. */
uint64_t go_least_frame_size(const struct arch *arch);
/* Replaces `frame` by its caller on the same stack. Returns NULL, or else an END_ word. */
const char *go_leave_frame(const struct arch *arch, struct memory *memory,
                           const struct go_site *site, struct go_frame *frame);
/* Where a goroutine that is not running will go on. */
struct go_frame go_saved_frame(struct go_process *go, struct memory *memory, uint64_t g);

/* The unwinder's hooks. */
void go_begin_thread(void *state, const struct thread *thread);
enum step_result go_step(void *state, struct step *step, struct frame *frame);
