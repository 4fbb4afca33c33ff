/*
 * Frames of generated code that are fully built, as all are but the innermost. Each is checked
 * before it is trusted: inside the thread's stack, in a live blob, with a real method and bytecode.
 * The shapes are those of cpu/ARCH/frame_ARCH.hpp and frame_ARCH.inline.hpp, JDK 8 to 25.
 */
#pragma once

#include "runtime/hotspot/vm/code.h"

#define KIND_JAVA "java"

/* These numbers are in streams, as the low byte of a frame's `detail`. */
enum java_frame_type {
    JAVA_FRAME_STUB = 1,
    JAVA_FRAME_INTERPRETED = 2,
    JAVA_FRAME_COMPILED = 3,
    JAVA_FRAME_NATIVE_WRAPPER = 4,
    JAVA_FRAME_ENTRY = 5,   /* the call stub, through which the VM calls Java */
    JAVA_FRAME_UPCALL = 6,  /* the same for the foreign function API */
    JAVA_FRAME_BARRIER = 7, /* stands for the frames that a virtual thread has on the heap */
    /* The stub that copies those to the stack: as the thread is mounted, and at a barrier. */
    JAVA_FRAME_MOUNTING = 8,
    JAVA_FRAME_THAWING = 9,
};

/* The rest of `detail`: flags, and in the high half an interpreted frame's bytecode index. */
enum {
    DETAIL_TYPE_MASK = 0xff,
    DETAIL_APPROXIMATE = 1 << 8, /* the index is the last one that the interpreter saved */
    DETAIL_INDEX_SHIFT = 32,
};

/* Every frame has the caller's frame pointer and the return address at its top. */
enum { LINK_SIZE = 2 * WORD };

struct java_frame {
    uint64_t pc, sp, fp;
    enum java_frame_type type;
    const struct blob *blob; /* NULL for interpreted and entry frames */
    struct java_method *method;
    uint32_t index; /* of an interpreted frame's bytecode */
    bool approximate;

    /* For reading its values. */
    bool interrupted;  /* it is not in a call, so a compiled frame's values may be anywhere */
    bool has_fp;       /* a compiled frame may keep a value in that register */
    uint64_t saved_fp; /* on the heap: where the register lies, for `fp` is not read */
    bool compressed;   /* on the heap: a collection has compressed its references in place */
};

/* Where frames lie: a thread's stack, or a chunk of a virtual thread's. */
struct java_stack {
    struct hotspot *vm;
    uint64_t start, end;
    uint64_t thread; /* the JavaThread, or zero */
};

/* What a frame's pc must be. */
enum java_call {
    CALL_OF_JAVA, /* where a Java method returns to */
    CALL_OF_STUB, /* where anything returns to: compilers record no position after a leaf call */
};

static inline bool hotspot_stack_has(const struct java_stack *stack, uint64_t address)
{
    return address >= stack->start && address < stack->end && address % WORD == 0;
}

static inline uint64_t hotspot_slot_address(uint64_t fp, int slot)
{
    return fp + (uint64_t)((int64_t)slot * WORD);
}

/* The word `slot` words from `fp`, or zero. */
uint64_t hotspot_slot(const struct hotspot *vm, uint64_t fp, int slot);
/* The same for a slot that points into the frame, which later releases count in words from `fp`. */
uint64_t hotspot_pointer_slot(const struct hotspot *vm, uint64_t fp, int slot);
/* Without its signature, where the architecture signs them. */
uint64_t hotspot_return_address(const struct hotspot *vm, uint64_t word);

/* Fills in the rest from pc, sp and fp, and gives a deoptimized frame its real pc back. */
bool hotspot_frame_identify(const struct java_stack *stack, struct java_frame *frame,
                            enum java_call call);
/* The same for a frame that is known to be interpreted. */
bool hotspot_frame_identify_interpreted(const struct java_stack *stack, struct java_frame *frame);

/* The caller whose return address is the word below `sp`, with its frame pointer below that. */
struct java_frame hotspot_frame_above(const struct hotspot *vm, uint64_t sp);
/* The pc, sp and fp of the caller, unchecked. */
struct java_frame hotspot_frame_caller(const struct hotspot *vm, const struct java_frame *frame);
/* False if the caller's bytecode calls something else: one of the two is then a dead frame. */
bool hotspot_frame_may_call(struct hotspot *vm, const struct java_frame *caller,
                            const struct java_frame *callee);
/* Whether the next few callers of an identified frame are valid too, and each calls the last. */
bool hotspot_frame_has_callers(const struct java_stack *stack, struct java_frame frame);

/* The methods that run in the frame, innermost first. `own` is room for one that is not compiled.
 */
struct scopes hotspot_scopes_of_frame(struct hotspot *vm, const struct java_frame *frame,
                                      struct java_scope *own);
