/* capture_stack_extent, for a source that knows more than the thread's registers. */
#pragma once

#include "capture/capture.h"

/* `control_block` is any address in the thread library's block for the thread, or zero. */
struct extent stack_extent_below(const struct capture *capture, struct thread *thread,
                                 uint64_t control_block);
