/*
 * The user-mode stack of a sample: unwound from its copy of the stack, or else taken from the chain
 * of frame pointers that the kernel followed.
 */
#pragma once

#include "capture/perf/space.h"

/* `is_in_user_mode` says whose the sample's own pc is. The frames are allocated in `arena`. */
struct stack perf_walk_sample(struct address_space *space, const struct arch *machine,
                              const struct perf_event *event, const struct perf_sample *sample,
                              bool is_in_user_mode, struct arena *arena);

/*
 * A sample has nothing below sp, where an epilogue's unwind rule still looks for the registers that
 * it has popped. What they popped is what they hold. Fills in the `size` bytes that end at sp.
 */
void perf_restore_popped(struct unwinder *unwinder, const struct registers *registers,
                         uint8_t *below, size_t size);
