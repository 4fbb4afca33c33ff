/* What the filters add to a snapshot: physical frames, managed frames and native symbols. */
#pragma once

#include "arch/registers.h"
#include "snapshot/wait.h"

#define KIND_NATIVE "native"
#define KIND_STUB "stub"
#define KIND_KERNEL "kernel"

enum frame_flag {
    FRAME_INTERRUPTED = 1 << 0,       /* pc is the next instruction, not a return address */
    FRAME_SIGNAL = 1 << 1,            /* a signal trampoline: the frames inside it are a handler */
    FRAME_BAD_PC = 1 << 2,            /* pc is not in executable memory */
    FRAME_BAD_FRAME_POINTER = 1 << 3, /* the chain broke here */
    FRAME_AFTER_GAP = 1 << 4,         /* frames are missing between the previous one and this */
    FRAME_SWITCHES_STACK = 1 << 5,    /* its runtime says that its caller is on another stack */
};

enum { CFA_UNKNOWN = REGISTER_NONE, CFA_EXPRESSION = 0xfe };

/* A physical frame, from btunwind. */
struct frame {
    uint64_t pc, sp, fp; /* fp is zero when unknown */
    const char *via;     /* how it was found: "registers", "cfi", "fp", a runtime's name... */
    const char *kind;    /* KIND_NATIVE, KIND_STUB, or a runtime's word such as "java" */
    uint64_t detail;     /* whatever the runtime that stepped it needs to describe it */
    const struct registers *registers; /* NULL unless that runtime asked to keep them */
    int32_t cfa_offset;
    uint8_t cfa_register; /* a slot, CFA_EXPRESSION or CFA_UNKNOWN */
    uint8_t flags;
};

/* The address whose function and line the frame is in: a return address may be past both. */
static inline uint64_t frame_lookup_address(const struct frame *frame)
{
    return frame->flags & (FRAME_INTERRUPTED | FRAME_SIGNAL) ? frame->pc : frame->pc - 1;
}

/* Of physical frames, and of managed ones. */
enum { STACK_FRAME_LIMIT = 2 * 1024 * 1024 };

struct stack {
    struct frame *frames; /* innermost first */
    size_t count;
    const char *end; /* an END_ word; NULL until the thread is unwound */
};

/* A sentence on an END_ word, or NULL for a word from a later release. */
const char *stack_end_explanation(const char *end);

/* Named at capture. It has no address, which would give away where the kernel is loaded. */
struct kernel_frame {
    const char *function; /* NULL stands for one or more frames that could not be named */
    const char *module;   /* the loadable module, or NULL */
};

struct kernel_stack {
    const struct kernel_frame *frames; /* innermost first */
    size_t count;
    bool is_cut; /* the outermost frames may be missing */
};

enum { OFFSET_UNKNOWN = -1 };

/* A position in managed code. Unknown strings are NULL, and an unknown line is zero. */
struct managed_site {
    const char *kind; /* "java", "mono", "python", KIND_STUB */
    const char *function, *signature, *file;
    const char *module; /* the assembly */
    const char *tier;   /* "interpreted", "c1", "c2", "jit", "aot"... */
    const char *wrapper;
    const char *generic_arguments; /* "T=System.Int32": what this body was compiled for */
    uint32_t line, column;
    int32_t bytecode_offset, native_offset; /* or OFFSET_UNKNOWN */
};

/* Less the padding at its end, so that sites can be compared as bytes. */
#define MANAGED_SITE_SIZE (offsetof(struct managed_site, native_offset) + sizeof(int32_t))

#define UNKNOWN_SITE(its_kind)                                                                     \
    ((struct managed_site){                                                                        \
        .kind = (its_kind), .bytecode_offset = OFFSET_UNKNOWN, .native_offset = OFFSET_UNKNOWN})

enum managed_flag {
    MANAGED_INLINED = 1 << 0,     /* inlined into the next frame */
    MANAGED_APPROXIMATE = 1 << 1, /* the nearest known position, not the exact one */
    /* Run by a native interpreter frame, which follows it. Any other names its frame. */
    MANAGED_HOSTED = 1 << 2,
};

enum value_role { VALUE_ARGUMENT, VALUE_LOCAL, VALUE_SLOT };

struct managed_value {
    enum value_role role;
    const char *name, *type, *value; /* the last two may be NULL */
};

/* An object whose monitor a frame has entered. */
struct held_lock {
    const char *type;
    uint64_t address;
};

/* A managed frame, from btruntime. Several may belong to one physical frame. */
struct managed_frame {
    size_t physical; /* an index into the stack; its count, for frames beyond a cut-off stack */
    unsigned flags;
    struct managed_site site;
    const struct managed_value *values;
    size_t value_count;
    const struct held_lock *locks; /* the newest first */
    size_t lock_count;
};

struct managed_thread {
    const char *name, *state; /* in the runtime's words */
    const char *holds;        /* a runtime-wide lock that it holds: "gil" */
    const char *holds_title;  /* the same in a sentence: "the GIL" */
    const char *end;          /* an END_ word when managed frames are missing from the stack */
    struct wait_info wait;
    struct managed_frame *frames; /* innermost first */
    size_t count;
};

/* See snapshot/variables.h. */
struct native_frames {
    struct native_frame *items; /* innermost first */
    size_t count;
};

/* One level of an inline chain. Unknown strings are NULL, and unknown numbers zero. */
struct source_frame {
    const char *function, *file;
    uint32_t line, column;
};

/* What btsym knows of one native address. */
struct symbol {
    const struct source_frame *frames; /* innermost first; all but the last are inlined */
    size_t count;                      /* zero when nothing is known */
    uint64_t function_start;           /* of the last one, in the target; zero when unknown */
};
