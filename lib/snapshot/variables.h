/* What `btsym --vars` adds to native frames, and the facts that a capture keeps for it. */
#pragma once

#include "snapshot/snapshot.h"

/* The innermost frames of a thread, beyond which no variables are read. */
enum { NATIVE_FRAME_LIMIT = 1024 };

/* The start and end of each range of a stack that the capture overwrote with zeros. */
#define FACT_ERASED "erased"

/* One call of a frame's inline chain. */
struct native_call {
    const char *source; /* the text of its line, or NULL */
    const struct managed_value *values;
    size_t value_count;
};

struct native_frame {
    size_t physical; /* an index into the stack; a tail call lies just inside that frame */
    uint64_t pc;
    bool is_tail_call;
    bool is_exact;             /* the pc is no return address */
    struct native_call *calls; /* innermost first, as in its symbol */
    size_t count;
};

static inline struct frame native_frame_as_physical(const struct native_frame *frame)
{
    return (struct frame){
        .pc = frame->pc, .kind = KIND_NATIVE, .flags = frame->is_exact ? FRAME_INTERRUPTED : 0};
}

/* A thread's NT_PRFPREG note, which is kept only with `has_values`. */
void snapshot_keep_float_registers(struct snapshot *snapshot, const struct thread *thread,
                                   struct bytes note);
struct bytes snapshot_float_registers(const struct snapshot *snapshot, const struct thread *thread);
