/*
 * Stubs are written by hand, and most do not say how they use the stack. What is assumed here is
 * from stubGenerator_ARCH.cpp and c1_Runtime1_ARCH.cpp in cpu/ARCH, JDK 8 to 25.
 */
#include "runtime/hotspot/unwind/partial.h"

static bool try_native_caller(const struct caller_search *search, struct java_frame caller)
{
    const struct step *step = search->step;
    *search->caller = caller;
    return hotspot_stack_has(search->stack, caller.sp) && caller.sp >= search->frame->sp &&
           snapshot_find_module(search->stack->vm->target->snapshot, caller.pc) &&
           mappings_is_code(step->mappings, caller.pc) &&
           step->arch->follows_call(step->memory, caller.pc) != VERDICT_NO;
}

static bool step_to_native(const struct caller_search *search, enum frame_shape shape)
{
    return try_native_caller(
        search, shape == SHAPE_UNKNOWN
                    ? hotspot_frame_above(search->stack->vm, search->frame->fp + LINK_SIZE)
                    : hotspot_caller_of_shape(search, shape));
}

/* Whether the frame pointer is the stub's own, and not what an outer frame left in the register. */
static bool owns_frame_pointer(const struct caller_search *search)
{
    const struct java_frame *frame = search->frame;
    struct java_frame outer = {search->stack->vm->globals.call_stub_return, frame->sp,
                               .fp = frame->fp};
    return frame->fp + LINK_SIZE - frame->sp == frame->blob->frame_size ||
           (!hotspot_frame_identify_interpreted(search->stack, &outer) &&
            !hotspot_frame_identify(search->stack, &outer, CALL_OF_JAVA));
}

/* In how many of the usual places there is a valid caller. */
static unsigned count_callers(const struct caller_search *search,
                              const struct caller_search *of_java)
{
    bool interrupted = search->step->interrupted;
    /* Code that delivers an exception is jumped to, with the pc in a register. */
    unsigned count = interrupted && hotspot_try_exception_pc(of_java);
    count += interrupted && hotspot_try_shape(search, SHAPE_EMPTY);
    return count + (search->frame->blob->frame_size && hotspot_try_shape(search, SHAPE_FULL));
}

static bool step_to_java(const struct caller_search *search, enum frame_shape shape)
{
    struct caller_search any = *search;
    any.call = CALL_OF_STUB;
    struct caller_search sure = any;
    sure.least = VERDICT_YES;
    if (hotspot_try_shape(&any, shape) || hotspot_try_frame_pointer(&sure) ||
        hotspot_try_instructions(&any) ||
        (owns_frame_pointer(search) && hotspot_try_frame_pointer(&any))) {
        return true;
    }
    unsigned count = count_callers(&any, search);
    return count == 1 || (count == 0 && hotspot_try_upwards(&sure, search->frame->sp + WORD));
}

/*
 * C1's code jumps to this stub when it has removed its frame for an exception. On x86 the stub then
 * calls the VM with one word of alignment below the return address.
 */
static bool step_exception_unwinder(const struct caller_search *search)
{
    const struct java_frame *frame = search->frame;
    if (search->step->interrupted || search->step->arch->link != REGISTER_NONE ||
        !strstr(frame->blob->name, "unwind_exception")) {
        return false;
    }
    struct java_frame caller = hotspot_frame_above(search->stack->vm, frame->sp + 2 * WORD);
    caller.fp = frame->fp;
    return hotspot_try_caller(search, caller);
}

bool hotspot_step_stub(const struct caller_search *search, bool from_native)
{
    enum { CALL_STUB_REACH = 320 };
    const struct hotspot *vm = search->stack->vm;
    const struct java_frame *frame = search->frame;
    if (step_exception_unwinder(search)) {
        return true;
    }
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
    /* In a leaf call the VM runs its own code while the thread still counts as in Java. */
    return (from_native &&
            (step_to_native(search, SHAPE_EMPTY) || step_to_native(search, shape))) ||
           step_to_java(search, shape) || step_to_native(search, SHAPE_EMPTY);
}
