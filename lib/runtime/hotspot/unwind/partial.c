#include "runtime/hotspot/unwind/partial.h"

static enum frame_shape shape_of_method(const struct caller_search *search)
{
    const struct hotspot *vm = search->stack->vm;
    struct java_frame *frame = search->frame;
    const struct blob *blob = frame->blob;

    if (!search->step->interrupted) {
        return SHAPE_UNKNOWN;
    }
    /* After a method's code come the stubs through which it calls interpreted methods. */
    if (blob->kind == BLOB_COMPILED && frame->pc >= blob->stubs_start) {
        enum frame_shape shape = hotspot_shape_at(vm->memory, vm->machine->call_stubs, frame->pc);
        frame->type = shape == SHAPE_UNKNOWN ? frame->type : JAVA_FRAME_STUB;
        return shape;
    }
    enum frame_shape shape = hotspot_shape_at(vm->memory, vm->machine->patterns, frame->pc);
    if (shape == SHAPE_UNKNOWN && frame->pc < blob->frame_complete &&
        !hotspot_code_precedes(vm->memory, vm->machine->allocations, blob->code_start, frame->pc)) {
        return SHAPE_EMPTY;
    }
    return shape;
}

/* After a push, the usual place of the return address may hold that of a dead frame. */
static bool may_have_pushed(const struct caller_search *search)
{
    enum { PUSH_LIMIT = 6 * WORD };
    uint64_t top = search->frame->sp + search->frame->blob->frame_size;
    for (uint64_t pushed = WORD; pushed <= PUSH_LIMIT; pushed += WORD) {
        if (hotspot_try_caller(search, hotspot_frame_above(search->stack->vm, top + pushed))) {
            return true;
        }
    }
    return false;
}

/* C1 passes this stub its two arguments on the stack. */
static bool is_checking_subtype(const struct caller_search *search)
{
    struct hotspot *vm = search->stack->vm;
    const struct blob *callee =
        search->step->interrupted
            ? NULL
            : hotspot_blob(vm, vm->machine->call_target(vm->memory, search->frame->pc));
    return callee && strstr(callee->name, "slow_subtype_check");
}

static bool step_method(const struct caller_search *search)
{
    const struct java_frame *frame = search->frame;
    struct caller_search not_elsewhere = *search;
    not_elsewhere.least = VERDICT_UNKNOWN;
    if (frame->blob->frame_size == 0) {
        /* The linkers of method handles have no frame. */
        return hotspot_try_shape(search, SHAPE_EMPTY) ||
               hotspot_try_upwards(&not_elsewhere, frame->sp + WORD);
    }
    if (is_checking_subtype(search)) {
        uint64_t top = frame->sp + 2 * WORD + frame->blob->frame_size;
        return hotspot_try_caller(search, hotspot_frame_above(search->stack->vm, top));
    }
    enum frame_shape shape = shape_of_method(search);
    if (shape != SHAPE_UNKNOWN) {
        return hotspot_try_shape(search, shape);
    }
    /* Barriers and intrinsics push registers, and native wrappers align the stack. */
    return (may_have_pushed(&not_elsewhere) && hotspot_try_instructions(search)) ||
           hotspot_try_shape(search, SHAPE_FULL) ||
           (frame->type == JAVA_FRAME_NATIVE_WRAPPER &&
            hotspot_try_frame_pointer(&not_elsewhere)) ||
           hotspot_try_upwards(&not_elsewhere, frame->sp + frame->blob->frame_size);
}

/* The interpreter has linked a new frame, and is pushing its fixed slots. */
static bool step_half_built(const struct caller_search *search)
{
    const struct hotspot *vm = search->stack->vm;
    const struct java_frame *frame = search->frame;
    if (frame->fp < frame->sp || frame->sp < hotspot_slot_address(frame->fp, vm->slots->monitors)) {
        return false;
    }
    struct java_frame caller = hotspot_frame_above(vm, frame->fp + LINK_SIZE);
    caller.sp = frame->sp < frame->fp
                    ? hotspot_pointer_slot(vm, frame->fp, vm->slots->sender_sp)
                    : registers_get(search->step->callee, vm->machine->sender_sp_registers[0]);
    return hotspot_try_caller(search, caller);
}

/* The interpreter saves its place in the frame only when it calls out. */
static void take_running_index(const struct caller_search *search, struct java_frame *frame)
{
    uint8_t slot = search->stack->vm->machine->bytecode_register;
    uint64_t index = registers_get(search->step->callee, slot) - frame->method->code;
    if (index < frame->method->code_size) {
        frame->index = (uint32_t)index;
    } else {
        frame->approximate = !frame->method->is_native;
    }
}

static bool step_interpreter(const struct caller_search *search)
{
    struct hotspot *vm = search->stack->vm;
    struct java_frame built = *search->frame;
    bool is_built = hotspot_frame_identify_interpreted(search->stack, &built);
    if (is_built && !hotspot_is_calling_java(vm, &built)) {
        take_running_index(search, &built);
    } else if (step_half_built(search) || hotspot_try_frameless(search)) {
        return true; /* a callee is on its way in or out */
    } else if (!is_built || !hotspot_is_nearest_interpreted(vm, &built)) {
        return false;
    }
    *search->frame = built;
    *search->caller = hotspot_frame_caller(vm, &built);
    return hotspot_frame_identify(search->stack, search->caller, CALL_OF_JAVA);
}

static bool step_adapter(const struct caller_search *search, bool from_native)
{
    if (!hotspot_try_frameless(search)) {
        return hotspot_step_stub(search, from_native);
    }
    /* Until the adapter has set it, the register for the caller's sp holds an older frame's. */
    uint64_t sp = search->caller->sp;
    return !hotspot_try_shape(search, SHAPE_EMPTY) || search->caller->sp == sp;
}

bool hotspot_step_partial(const struct caller_search *search, bool from_native)
{
    struct hotspot *vm = search->stack->vm;
    struct java_frame *frame = search->frame;
    frame->type = JAVA_FRAME_STUB;
    if (hotspot_in_interpreter(vm, frame->pc)) {
        return step_interpreter(search);
    }
    frame->blob = hotspot_blob(vm, frame->pc);
    if (!frame->blob) {
        return false;
    }
    switch (frame->blob->kind) {
    case BLOB_COMPILED:
    case BLOB_NATIVE_WRAPPER:
        return hotspot_frame_identify(search->stack, frame, CALL_OF_STUB) && step_method(search);
    case BLOB_ADAPTER:
        return step_adapter(search, from_native);
    case BLOB_CONTINUATION:
        return hotspot_step_thaw(search);
    case BLOB_DEOPTIMIZER:
        return false; /* the frames beyond it are being rewritten */
    default:
        return hotspot_step_stub(search, from_native);
    }
}
