/*
 * CRuby. Each thread points to the execution context of its running fiber, which has a stack of
 * control frames: for Ruby code, for methods written in C, and for the VM's own use. A frame with
 * the FINISH flag is the first of one call of rb_vm_exec. YJIT keeps the control frames, so its
 * code only has to be unwound.
 */
#pragma once

#include "runtime/interpreter_runs.h"
#include "runtime/peek.h"
#include "runtime/ruby/layout.h"

#define KIND_RUBY "ruby"

/* Enough to read objects. */
struct ruby_heap {
    struct memory *memory;
    const struct ruby_layout *layout;
    uint64_t vm;
    uint64_t symbols; /* the address of ruby_global_symbols.ids */
};

struct ruby {
    struct target *target;
    const struct module *module;
    struct ruby_layout layout;
    struct ruby_heap heap;
    struct interpreter_loop loop;
    /* At capture only, each listed at most once between two runs of the target. */
    VECTOR(struct ruby_listed_thread) threads;
    VECTOR(uint64_t) waiters;
    bool knows_threads;
    uint64_t ractor_of_waiters;
};

/* build.c. On failure `error` is empty if the VM has not started. */
bool ruby_build_read(struct ruby *ruby, struct error *error);

/* threads.c. The rb_thread_t that runs on a kernel thread, or zero. */
uint64_t ruby_thread_find(struct ruby *ruby, const struct thread *thread);
/* Its name, and the locks that it holds or waits for. */
void ruby_thread_describe(struct ruby *ruby, uint64_t address, const struct thread *thread,
                          struct description *description);

/* frames.c. False if frames are missing. */
bool ruby_frames_describe(struct ruby *ruby, uint64_t context, const struct stack *stack,
                          struct description *description);

/* lines.c. The line of the instruction that ends at `pc`, or zero. */
uint32_t ruby_line_at(struct ruby_heap heap, uint64_t body, uint64_t pc);

/* yjit.c */
#define RUBY_JIT_FRAME UINT64_C(0x796a6974) /* a frame's `detail` */
enum step_result ruby_jit_step(void *state, struct step *step, struct frame *frame);
/* 3.1's code makes a frame current first, while it still holds what an earlier call left there. */
bool ruby_jit_is_filling_frame(const struct ruby *ruby, const struct stack *stack);
bool ruby_jit_is_code(void *state, uint64_t address);
