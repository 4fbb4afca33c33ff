/* Stubs are written by hand, and most do not say how they use the stack. */
#include "unsettled.h"

static bool try_native_caller(const struct search *search, struct java_frame caller)
{
    const struct step *step = search->step;
    *search->caller = caller;
    return hotspot_stack_has(search->stack, caller.sp) && caller.sp >= search->frame->sp &&
           snapshot_find_module(search->stack->vm->target->snapshot, caller.pc) &&
           mappings_is_code(step->mappings, caller.pc) &&
           step->arch->follows_call(step->memory, caller.pc) != VERDICT_NO;
}

static bool step_to_native(const struct search *search, enum frame_shape shape)
{
    return try_native_caller(
        search, shape == SHAPE_UNKNOWN
                    ? hotspot_frame_above(search->stack->vm, search->frame->fp + LINK_SIZE)
                    : hotspot_caller_of_shape(search, shape));
}

/* Whether the frame pointer is the stub's own, and not what an outer frame left in the register. */
static bool owns_frame_pointer(const struct search *search)
{
    const struct java_frame *frame = search->frame;
    struct java_frame outer = {search->stack->vm->globals.call_stub_return, frame->sp,
                               .fp = frame->fp};
    return frame->fp + LINK_SIZE - frame->sp == frame->blob->frame_size ||
           (!hotspot_frame_identify_interpreted(search->stack, &outer) &&
            !hotspot_frame_identify(search->stack, &outer, CALL_OF_JAVA));
}

/* Follows the stub's instructions, as for a native function that has no tables. */
static bool try_instructions(const struct search *search)
{
    const struct blob *blob = search->frame->blob;
    const struct arch *arch = search->step->arch;
    struct registers found = {0};
    struct step trial = *search->step;
    trial.caller = &found;
    /* A blob that has a frame size is one routine. The others hold many. */
    trial.function_start = blob->frame_size ? blob->code_start : 0;
    trial.function_end = blob->frame_size ? blob->end : 0;
    if (!arch->step_instructions || arch->step_instructions(&trial) != STEP_CALLER) {
        return false;
    }
    struct java_frame caller = {
        .pc = hotspot_return_address(search->stack->vm, registers_get(&found, arch->pc)),
        .sp = registers_get(&found, arch->sp),
        .fp = registers_get(&found, arch->fp),
    };
    return hotspot_try_caller(search, caller);
}

/* In how many of the usual places there is a sound caller. */
static unsigned count_callers(const struct search *search, const struct search *of_java)
{
    bool interrupted = search->step->interrupted;
    /* Code that delivers an exception is jumped to, with the pc in a register. */
    unsigned count = interrupted && hotspot_try_return_registers(of_java);
    count += interrupted && hotspot_try_shape(search, SHAPE_EMPTY);
    return count + (search->frame->blob->frame_size && hotspot_try_shape(search, SHAPE_FULL));
}

static bool step_to_java(const struct search *search, enum frame_shape shape)
{
    struct search any = *search;
    any.call = CALL_OF_STUB;
    struct search sure = any;
    sure.least = VERDICT_YES;
    if (hotspot_try_shape(&any, shape) || hotspot_try_frame_pointer(&sure) ||
        try_instructions(&any) || (owns_frame_pointer(search) && hotspot_try_frame_pointer(&any))) {
        return true;
    }
    unsigned count = count_callers(&any, search);
    return count == 1 || (count == 0 && hotspot_try_upwards(&sure, search->frame->sp + WORD));
}

bool hotspot_step_stub(const struct search *search, bool from_native)
{
    enum { CALL_STUB_REACH = 320 };
    const struct hotspot *vm = search->stack->vm;
    const struct java_frame *frame = search->frame;
    enum frame_shape shape = SHAPE_UNKNOWN;
    if (frame->blob->kind == BLOB_DISPATCH) {
        shape = SHAPE_EMPTY;
    } else if (search->step->interrupted) {
        shape = hotspot_shape_at(vm->memory, vm->machine->patterns, frame->pc);
    }
    uint64_t into_call_stub = frame->pc + CALL_STUB_REACH - vm->globals.call_stub_return;
    if (frame->blob->kind == BLOB_UPCALL || into_call_stub < 2 * CALL_STUB_REACH) {
        return step_to_native(search, shape) || step_to_java(search, shape);
    }
    return (from_native &&
            (step_to_native(search, SHAPE_EMPTY) || step_to_native(search, shape))) ||
           step_to_java(search, shape);
}
