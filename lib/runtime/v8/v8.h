/*
 * V8, as Node.js embeds it.
 *
 * All of V8's generated code keeps the frame pointer. The word below it is either an even frame
 * type, or a JavaScript frame's context, which the function follows. A JavaScript frame is run by
 * the interpreter (Ignition), by baseline code (Sparkplug), by optimized code (Maglev or TurboFan),
 * or by a builtin. Builtins lie in the library itself, with no unwind tables, and many have no
 * frame.
 *
 * A value is a small integer (a Smi) if it is even, and otherwise a pointer plus one. Functions
 * here take and give plain addresses, and zero for an object that is not there or has another type.
 */
#pragma once

#include "runtime/peek.h"
#include "runtime/runtime.h"
#include "runtime/v8/layout.h"
#include "runtime/v8/machine.h"
#include "unwind/cfi_lookup.h"

enum { V8_WORD = 8 };

/* From the frame pointer: src/execution/frame-constants.h, V8 10.2 to 14.6. */
enum {
    V8_FRAME_TYPE = -8,
    V8_FRAME_FUNCTION = -16,
    V8_FRAME_WASM_INSTANCE = -16,
    V8_FRAME_BYTECODE = -32,
    V8_FRAME_BYTECODE_OFFSET = -40,
    V8_FRAME_RETURN_ADDRESS = 8,
    V8_FRAME_CALLER_SP = 16,
    V8_FRAME_EXIT_TARGET = 24,
};

struct v8 {
    struct target *target;
    struct memory *memory;
    const struct module *module;
    const struct v8_machine *machine;
    struct v8_layout layout;

    struct cfi_lookup tables;
    struct map builtin_verdicts;    /* by pc */
    struct map copy_distances;      /* by the start of a mapping */
    struct map code_starts;         /* by pc: where the last search ended */
    VECTOR(struct extent) codeless; /* executable memory that has no code objects */

    struct map functions; /* by SharedFunctionInfo, until the target runs again */
    struct map scripts;   /* the starts of their lines */
    VECTOR(struct v8_script_lines *) script_list;
    VECTOR(struct v8_pending_line) pending_lines;
    struct arena arena;
    struct buffer scratch[2];
};

static inline uint64_t v8_slot(uint64_t fp, int offset)
{
    return fp + (uint64_t)(int64_t)offset;
}

/*
 * What runs a physical frame. It is the low bits of `frame->detail`. The rest is the code object of
 * a compiled frame, or the address of the function's slot if the deoptimizer has the frame.
 */
enum v8_frame_kind {
    V8_STUB,
    V8_INTERPRETED,
    V8_COMPILED,
    V8_BUILTIN_FUNCTION,
    V8_BUILTIN_EXIT, /* into a builtin that is written in C++ */
    V8_UNPLACED,     /* the function is known, but not where it is */
    V8_WASM,
    V8_REGEXP,
};

enum { V8_FRAME_KIND_MASK = 7 };
/* Set too, to tell V8's stubs from those of another runtime in the process. */
#define V8_FRAME_MARK (UINT64_C(1) << 63)

#define KIND_JS "js"

enum step_result v8_step(void *state, struct step *step, struct frame *frame);
void v8_describe(void *state, const struct thread *thread, struct description *description);
