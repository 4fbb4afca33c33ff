/* How V8's frames differ between architectures. Their slots are the same on each. */
#pragma once

#include "snapshot/snapshot.h"

enum { V8_MAY_HAVE_FRAME = -1 };

struct v8_machine {
    const char *arch;
    /*
     * If the instructions around pc show that the code has no frame there: how many words it has
     * pushed on its return address. Otherwise V8_MAY_HAVE_FRAME.
     */
    int (*words_pushed_without_frame)(struct memory *memory, const struct frame *frame);
    /* Optional, where the PLT has no unwind tables. */
    bool (*is_linker_stub)(struct memory *memory, uint64_t pc);
    /* Up to this code, and at its start, the frame pointer is the caller's. */
    struct bytes enter_frame;
    /* Empty where `words_pushed_without_frame` knows the whole of an epilogue. */
    struct bytes leave_frame;
    bool baseline_enters_frame; /* and does not leave that to a builtin */
    unsigned saved_above_entry; /* bytes of C++'s registers, above the frame that enters V8 */
    unsigned mutex_excess;      /* of pthread_mutex_t's size over x86-64's */

    /* Code that soon follows the deoptimizer's calls of Deoptimizer::New and ComputeOutputFrames.
     */
    struct bytes after_new_deoptimizer, after_output_frames;
    bool aligns_stack_for_calls; /* it then leaves the old sp on top */
};

/* NULL if V8's frames are not known there. */
const struct v8_machine *v8_machine_of(const struct arch *arch);
