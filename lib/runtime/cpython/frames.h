/*
 * A thread state's Python frames, each placed in the native stack.
 *
 * From 3.11 on, one call of the interpreter's C function runs many frames. Each call leaves a
 * struct among its own local variables: a _PyCFrame in 3.11, a shim frame since. The native frame
 * whose stack holds that address runs the Python frames that were pushed on top of it.
 *
 * Up to 3.10 each frame has a call to itself, so frames and calls are matched in order.
 */
#pragma once

#include "runtime/cpython/cpython.h"

#define KIND_PYTHON "python"

enum { CPYTHON_FRAME_LIMIT = 1024 * 1024 };

/* Both add the state's frames, innermost first, and return false if some are missing. */
bool cpython_frames_describe(struct cpython *python, uint64_t state, struct placement *placement);
bool cpython_frame_objects_describe(struct cpython *python, uint64_t state,
                                    struct placement *placement);

/* An address in the native stack of the thread that runs this state; zero if it runs nothing. */
uint64_t cpython_frames_anchor(struct cpython_heap heap, uint64_t state);
uint64_t cpython_innermost_frame(struct cpython_heap heap, uint64_t state);

/* Where one frame is in its code. */
struct cpython_position {
    uint64_t frame;
    struct cpython_code *code; /* NULL if that is no frame */
    int64_t offset;            /* in bytes; negative before the first instruction */
};

static inline uint64_t cpython_frame_code(struct cpython_heap heap, uint64_t frame)
{
    return cpython_slot_object(cpython_word(heap, frame + heap.layout->frame.code));
}

struct cpython_position cpython_position_of(struct cpython_heap heap, struct cpython_code *code,
                                            uint64_t frame);
/* Whether a frame that no generator owns has yet to start, or is a trampoline: Python hides it. */
static inline bool cpython_position_is_hidden(struct cpython_position position)
{
    return position.offset >= -CPYTHON_CODE_UNIT &&
           position.offset < (int64_t)position.code->first_traceable;
}

/* Fills in a frame that was just added to the description. */
void cpython_position_describe(struct cpython_heap heap, struct cpython_position position,
                               const struct description *description,
                               struct managed_frame *managed);
