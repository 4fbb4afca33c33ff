#include "runtime/hotspot/unwind/walk.h"

#include "runtime/hotspot/unwind/partial.h"
#include "runtime/hotspot/vm/threads.h"

/* Dead frames lie just below the live ones, so a search that took one soon meets a live one. */
enum { DOUBTFUL_CALLERS = 8 };

static struct java_frame read_anchor(const struct java_walk *walk, uint64_t address)
{
    struct hotspot *vm = walk->stack.vm;
    struct java_frame anchor = {
        .pc = hotspot_word(vm, address + vm->layout.anchor.pc),
        .sp = hotspot_word(vm, address + vm->layout.anchor.sp),
        .fp = hotspot_word(vm, address + vm->layout.anchor.fp),
    };
    if (!hotspot_stack_has(&walk->stack, anchor.sp)) {
        return (struct java_frame){0};
    }
    /* The VM fills in the pc only when it walks the stack itself. */
    anchor.pc = hotspot_return_address(vm, anchor.pc ? anchor.pc : hotspot_slot(vm, anchor.sp, -1));
    return anchor;
}

void hotspot_walk_begin(struct java_walk *walk, struct hotspot *vm, const struct thread *thread)
{
    *walk = (struct java_walk){.stack = {vm, .end = thread->stack_top}};
    hotspot_load_globals(vm);
    struct java_thread found;
    if (vm->globals.started && hotspot_thread_find(vm, thread, &found)) {
        walk->stack = (struct java_stack){vm, found.stack_start, found.stack_end, found.address};
        walk->anchor = read_anchor(walk, found.address + vm->layout.thread.anchor);
    }
}

static bool is_in_java(const struct java_walk *walk)
{
    const struct hotspot_layout *layout = &walk->stack.vm->layout;
    return walk->stack.thread &&
           peek_unsigned(walk->stack.vm->memory, walk->stack.thread + layout->thread.state, 4) ==
               layout->thread.in_java;
}

/* The anchor is exact where the registers are not: around a call out, code may move sp. */
static bool take_anchor(struct java_walk *walk, struct java_frame *frame)
{
    struct hotspot *vm = walk->stack.vm;
    struct java_frame anchor = walk->anchor;
    bool same_code = hotspot_in_interpreter(vm, frame->pc)
                         ? hotspot_in_interpreter(vm, anchor.pc)
                         : hotspot_blob(vm, anchor.pc) == hotspot_blob(vm, frame->pc);
    if (anchor.sp < frame->sp || !same_code) {
        return false;
    }
    anchor.fp = hotspot_in_interpreter(vm, anchor.pc) && anchor.fp ? anchor.fp : frame->fp;
    if (!hotspot_frame_identify(&walk->stack, &anchor, CALL_OF_STUB)) {
        return false;
    }
    *frame = anchor;
    walk->anchor = (struct java_frame){0};
    return true;
}

/* The new interpreted frames are blank until the deoptimizer is done, or hold what was there. */
static bool is_being_rebuilt(const struct java_walk *walk, const struct java_frame *frame,
                             const struct java_frame *caller)
{
    struct hotspot *vm = walk->stack.vm;
    return frame->blob && frame->blob->kind == BLOB_DEOPTIMIZER &&
           hotspot_in_interpreter(vm, caller->pc) &&
           hotspot_word(vm, walk->stack.thread + vm->layout.thread.deoptimizing);
}

static void leave_java(struct java_walk *walk, const struct java_frame *frame, struct step *step)
{
    struct hotspot *vm = walk->stack.vm;
    const struct hotspot_layout *layout = &vm->layout;
    if (frame->type == JAVA_FRAME_ENTRY) {
        uint64_t wrapper = hotspot_slot(vm, frame->fp, vm->machine->call_wrapper);
        walk->anchor = read_anchor(walk, wrapper + layout->anchor.in_wrapper);
        for (size_t i = 0; vm->machine->entry_saves[i].word; i++) {
            registers_set(step->caller, vm->machine->entry_saves[i].slot,
                          hotspot_slot(vm, frame->fp, vm->machine->entry_saves[i].word));
        }
    } else if (layout_has(layout->anchor.upcall_data)) {
        uint64_t data =
            peek_unsigned(vm->memory, frame->blob->start + layout->anchor.upcall_data, 4);
        walk->anchor = read_anchor(walk, frame->sp + data + layout->anchor.in_upcall);
    }
}

static bool step_built(struct java_walk *walk, struct step *step, struct java_frame *frame,
                       struct java_frame *caller)
{
    if (frame->type == JAVA_FRAME_BARRIER) {
        /* Before the carrier's frames lie only arguments and a ContinuationEntry: no pc. */
        struct caller_search search = {&walk->stack, step,         frame,
                                       caller,       CALL_OF_JAVA, VERDICT_UNKNOWN};
        return hotspot_try_upwards(&search, frame->sp + LINK_SIZE);
    }
    *caller = hotspot_frame_caller(walk->stack.vm, frame);
    if (frame->type == JAVA_FRAME_ENTRY || frame->type == JAVA_FRAME_UPCALL) {
        leave_java(walk, frame, step);
        return true;
    }
    return !is_being_rebuilt(walk, frame, caller) &&
           hotspot_frame_identify(&walk->stack, caller,
                                  frame->type == JAVA_FRAME_STUB ? CALL_OF_STUB : CALL_OF_JAVA);
}

/* Whether the caller that a step found needs no further search. */
static bool is_fully_built(struct hotspot *vm, const struct java_frame *frame,
                           const struct java_frame *caller)
{
    switch (caller->type) {
    case JAVA_FRAME_COMPILED:
        return hotspot_has_position(vm, caller->blob, caller->pc);
    case JAVA_FRAME_INTERPRETED:
    case JAVA_FRAME_ENTRY:
    case JAVA_FRAME_UPCALL:
    case JAVA_FRAME_BARRIER:
        return true;
    default:
        return caller->blob && frame->type != JAVA_FRAME_STUB;
    }
}

static void set_caller(struct step *step, const struct java_frame *caller)
{
    registers_set(step->caller, step->arch->pc, caller->pc);
    registers_set(step->caller, step->arch->sp, caller->sp);
    registers_set(step->caller, step->arch->fp, caller->fp);
}

static void label_frame(struct frame *frame, const struct java_frame *java)
{
    bool is_method = java->type == JAVA_FRAME_INTERPRETED || java->type == JAVA_FRAME_COMPILED ||
                     java->type == JAVA_FRAME_NATIVE_WRAPPER;
    frame->kind = is_method ? KIND_JAVA : KIND_STUB;
    frame->detail = (uint64_t)java->type | (java->approximate ? DETAIL_APPROXIMATE : 0) |
                    (uint64_t)java->index << DETAIL_INDEX_SHIFT;
    if (java->type == JAVA_FRAME_COMPILED) {
        frame->pc = java->pc;
    } else if (java->type == JAVA_FRAME_INTERPRETED) {
        frame->fp = java->fp;
    }
}

enum step_result hotspot_walk_step(struct java_walk *walk, struct step *step, struct frame *frame)
{
    struct hotspot *vm = walk->stack.vm;
    struct java_frame java = {
        .pc = registers_get(step->callee, step->arch->pc),
        .sp = registers_get(step->callee, step->arch->sp),
        .fp = registers_get(step->callee, step->arch->fp),
    };
    if (!hotspot_in_code_cache(vm, java.pc)) {
        return STEP_DECLINED;
    }
    bool is_built = walk->built.type && walk->built.pc == java.pc && walk->built.sp == java.sp;
    if (is_built) {
        java = walk->built;
    } else {
        is_built = take_anchor(walk, &java);
    }

    /* Java code keeps no register for its caller but the frame pointer. A leaf stub keeps all. */
    struct registers preserved = *step->caller;
    step->caller->known = 0;
    struct java_frame caller = {0};
    bool found = is_built && step_built(walk, step, &java, &caller);
    if (!found && (!is_built || java.type == JAVA_FRAME_STUB)) {
        struct caller_search search = {&walk->stack, step,         &java,
                                       &caller,      CALL_OF_JAVA, VERDICT_NO};
        found = hotspot_step_partial(&search, !is_in_java(walk));
        if (found && !caller.type) {
            *step->caller = preserved;
        }
        walk->doubtful = DOUBTFUL_CALLERS;
    }
    if (found && walk->doubtful > 0) {
        walk->doubtful--;
        found = hotspot_frame_may_call(vm, &caller, &java);
    }
    label_frame(frame, &java);
    if (!found) {
        uint64_t word;
        return step_read_word(step, java.sp, &word) ? step_fail(step, END_BAD_MANAGED_FRAME)
                                                    : STEP_FAILED;
    }
    walk->built = is_fully_built(vm, &java, &caller) ? caller : (struct java_frame){0};
    /* Code that runs between two frames has no stack of its own. */
    step->switches_stack = caller.sp == frame->sp;
    set_caller(step, &caller);
    return STEP_CALLER;
}

bool hotspot_walk_resume(struct java_walk *walk, struct step *step)
{
    struct java_frame anchor = walk->anchor;
    walk->anchor = (struct java_frame){0};
    uint64_t sp = registers_get(step->callee, step->arch->sp);
    bool passed = hotspot_stack_has(&walk->stack, sp) && anchor.sp <= sp;
    if (passed || !hotspot_frame_identify(&walk->stack, &anchor, CALL_OF_STUB)) {
        return false;
    }
    walk->built = anchor;
    step->caller->known = 0;
    set_caller(step, &anchor);
    return true;
}

/* The anchor and the state are those of now. They fit the copy if it was in Java code then too. */
bool hotspot_walk_holds_late(const struct java_walk *walk, const struct thread *thread)
{
    struct hotspot *vm = walk->stack.vm;
    const struct stack *stack = &thread->stack;
    bool has_java = false;
    for (size_t i = 0; i < stack->count; i++) {
        bool is_generated = hotspot_in_code_cache(vm, stack->frames[i].pc);
        if (is_generated && (stack->frames[i].detail & DETAIL_TYPE_MASK) == JAVA_FRAME_BARRIER) {
            return false;
        }
        has_java |= is_generated;
    }
    return strcmp(stack->end, END_COMPLETE) == 0 &&
           (!has_java || (hotspot_in_code_cache(vm, stack->frames[0].pc) && is_in_java(walk) &&
                          !read_anchor(walk, walk->stack.thread + vm->layout.thread.anchor).sp));
}
