/*
 * One step of a stack walk: from a frame's registers to its caller's. Every way of unwinding has
 * this shape. The walker, not the method, checks that the caller is code and that sp moved up.
 */
#pragma once

#include "arch/registers.h"
#include "memory/mapping.h"
#include "memory/memory.h"

/* Why a stack ended. Streams and JSON carry these words. */
#define END_COMPLETE "complete"
#define END_NO_REGISTERS "no-registers"
#define END_MISSING_REGISTER "missing-register"
#define END_NO_UNWIND_INFO "no-unwind-info"
#define END_BAD_UNWIND_INFO "bad-unwind-info"
#define END_BAD_FRAME_POINTER "bad-frame-pointer"
#define END_BAD_RETURN_ADDRESS "bad-return-address"
#define END_BAD_MANAGED_FRAME "bad-managed-frame"
#define END_NO_PROGRESS "no-progress"
#define END_UNMAPPED "unmapped-memory"
#define END_NOT_CAPTURED "not-captured"
#define END_MAX_FRAMES "max-frames"
#define END_STACK_SWITCH "stack-switch"
#define END_GAP "gap"
#define END_TRUNCATED "truncated"

enum step_result {
    STEP_DECLINED, /* this method knows nothing of this frame: try the next */
    STEP_CALLER,   /* `caller` is filled in */
    STEP_ROOT,     /* this frame is the thread's true root */
    STEP_FAILED,   /* this method is the right one, and `end` says why it cannot go on */
};

struct step {
    const struct arch *arch;
    struct memory *memory;
    const struct mappings *mappings;
    uint64_t pointer_signature_mask; /* the bits to clear in a signed return address, if known */

    const struct registers *callee;
    /* The pc is the next instruction to run, not a return address: the frame may be half built. */
    bool interrupted;
    /* The enclosing function, or zeros. Given to `analysis_step` and `step_frame_pointer`. */
    uint64_t function_start, function_end;
    /* Optional: where `analysis_step` may keep what it learns of this pc for later frames. */
    const struct memo **memo;
    struct arena *memo_arena;

    struct notices *notices; /* optional: for a method that cannot run on this host */

    /* Starts as the callee's callee-saved registers; a method sets pc, sp and what it restores. */
    struct registers *caller;
    bool signal_frame;       /* the callee is a signal trampoline */
    bool caller_interrupted; /* implied by `signal_frame` */
    bool switches_stack;     /* the caller's sp may be anywhere; implied by `signal_frame` */
    bool sp_inexact;         /* the caller's sp is only a lower bound */
    bool skipped_frames;     /* frames may be missing between the two */
    const char *via;         /* set by a method that has handed over to another */
    const char *end;         /* for STEP_FAILED */
};

static inline enum step_result step_fail(struct step *step, const char *end)
{
    step->end = end;
    return STEP_FAILED;
}

static inline const char *end_of_failed_read(enum memory_status status)
{
    return status == MEMORY_UNMAPPED ? END_UNMAPPED : END_NOT_CAPTURED;
}

/* Reads a word, or sets `end` to the reason why not. */
static inline bool step_read_word(struct step *step, uint64_t address, uint64_t *value)
{
    if (memory_read_word(step->memory, address, value)) {
        return true;
    }
    uint64_t scratch;
    step->end = end_of_failed_read(
        memory_fetch(step->memory, address, &scratch, step->memory->encoding.word_size));
    return false;
}

/* Sets one of the caller's registers from the word at `address`. */
static inline bool step_restore(struct step *step, unsigned slot, uint64_t address)
{
    uint64_t value;
    if (!step_read_word(step, address, &value)) {
        return false;
    }
    registers_set(step->caller, slot, value);
    return true;
}
