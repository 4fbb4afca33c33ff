#include "unsettled.h"

/* Enough for a stub that saves every vector register. */
enum { SEARCH_WORDS = 512, LINK_SIZE = 2 * WORD };

struct search {
    const struct unsettled *from;
    const struct java_stack *stack;
    struct hotspot *vm;
    const struct java_frame *frame;
    struct java_frame *caller;
    enum java_call call;
    enum verdict least; /* how sure it must be that the caller's call leads to this frame */
};

static bool is_in_compiled_code(struct hotspot *vm, uint64_t word)
{
    const struct blob *blob = hotspot_blob(vm, hotspot_return_address(vm, word));
    return blob && blob->kind == BLOB_COMPILED;
}

/*
 * Compiled code often leaves the frame pointer alone, so it may belong to an interpreted frame
 * further out. That frame's record of its own call says where its callee's frames begin.
 */
static bool is_nearest_interpreted(struct hotspot *vm, const struct java_frame *frame)
{
    uint64_t last_sp = hotspot_pointer_slot(vm, frame->fp, vm->slots->last_sp);
    if (last_sp > frame->sp + SEARCH_WORDS * WORD) {
        return false;
    }
    for (uint64_t address = frame->sp; address < last_sp; address += WORD) {
        /* The adapter to compiled code leaves a copy of the return address behind. */
        uint64_t word = hotspot_word(vm, address);
        if (is_in_compiled_code(vm, word) ||
            (hotspot_in_interpreter(vm, word) && word != frame->pc)) {
            return false;
        }
    }
    return true;
}

static bool is_calling_java(struct hotspot *vm, const struct java_frame *frame)
{
    if (frame->type == JAVA_FRAME_INTERPRETED) {
        return hotspot_slot(vm, frame->fp, vm->slots->last_sp) != 0;
    }
    return frame->type == JAVA_FRAME_COMPILED ? hotspot_has_position(vm, frame->blob, frame->pc)
                                              : frame->type == JAVA_FRAME_ENTRY;
}

/* Dead frames leave return addresses behind, but those follow calls to somewhere else. */
static enum verdict calls_here(const struct search *search, const struct java_frame *caller)
{
    if (!caller->blob || !search->frame->blob) {
        return VERDICT_UNKNOWN;
    }
    struct hotspot *vm = search->vm;
    uint64_t target = vm->machine->call_target(vm->memory, caller->pc);
    const struct blob *callee = hotspot_blob(vm, target);
    const struct blob *own = search->frame->blob;
    if (callee == own || (callee && callee->method && callee->method == own->method)) {
        return VERDICT_YES;
    }
    bool elsewhere = callee && callee != caller->blob &&
                     (callee->kind == BLOB_COMPILED || callee->kind == BLOB_DEOPTIMIZER);
    return elsewhere ? VERDICT_NO : VERDICT_UNKNOWN;
}

static bool is_sound(const struct search *search, struct java_frame *caller)
{
    struct hotspot *vm = search->vm;
    if (caller->sp < search->frame->sp ||
        !hotspot_frame_identify(search->stack, caller, search->call)) {
        return false;
    }
    if (caller->type == JAVA_FRAME_INTERPRETED && !search->frame->method &&
        !is_nearest_interpreted(vm, caller)) {
        return false;
    }
    enum verdict verdict = calls_here(search, caller);
    if (search->least != VERDICT_NO && verdict != VERDICT_YES && verdict != search->least) {
        return false;
    }
    if (verdict == VERDICT_YES && search->call == CALL_OF_STUB) {
        return true; /* it may have pushed registers around the call, and is searched in turn */
    }
    bool is_call = !caller->blob || caller->type == JAVA_FRAME_BARRIER ||
                   (caller->type == JAVA_FRAME_COMPILED &&
                    hotspot_has_position(vm, caller->blob, caller->pc)) ||
                   vm->target->arch->follows_call(vm->memory, caller->pc) != VERDICT_NO;
    return is_call && hotspot_frame_has_callers(search->stack, *caller);
}

static bool try_caller(const struct search *search, struct java_frame caller)
{
    if (!hotspot_in_code_cache(search->vm, caller.pc) || !is_sound(search, &caller)) {
        return false;
    }
    *search->caller = caller;
    return true;
}

static struct java_frame caller_of_shape(const struct search *search, enum frame_shape shape)
{
    const struct java_frame *frame = search->frame;
    const struct arch *arch = search->vm->target->arch;
    bool has_link = arch->link != REGISTER_NONE;
    uint64_t size = frame->blob ? frame->blob->frame_size : 0;
    size = shape == SHAPE_PUSHED ? LINK_SIZE : shape != SHAPE_EMPTY ? size : has_link ? 0 : WORD;
    struct java_frame caller = hotspot_frame_above(search->vm, frame->sp + size);
    if (shape == SHAPE_EMPTY || shape == SHAPE_ALLOCATED) {
        caller.fp = frame->fp;
        if (has_link) {
            caller.pc = hotspot_return_address(search->vm,
                                               registers_get(search->from->registers, arch->link));
        }
    }
    return caller;
}

static bool try_shape(const struct search *search, enum frame_shape shape)
{
    return shape != SHAPE_UNKNOWN && try_caller(search, caller_of_shape(search, shape));
}

static bool try_frame_pointer(const struct search *search)
{
    uint64_t fp = search->frame->fp;
    return fp - search->frame->sp < SEARCH_WORDS * WORD &&
           try_caller(search, hotspot_frame_above(search->vm, fp + LINK_SIZE));
}

/* For code that has pushed an unknown number of words: the lowest return address that is sound. */
static bool try_upwards(const struct search *search, uint64_t sp)
{
    for (unsigned i = 0; i < SEARCH_WORDS && hotspot_stack_has(search->stack, sp);
         i++, sp += WORD) {
        struct java_frame caller = hotspot_frame_above(search->vm, sp);
        if (try_caller(search, caller)) {
            return true;
        }
        caller.fp = search->frame->fp;
        if (try_caller(search, caller)) {
            return true;
        }
    }
    return false;
}

/* After a method's code come the stubs through which it calls interpreted methods. */
static bool is_in_stubs(const struct java_frame *frame)
{
    return frame->blob->kind == BLOB_COMPILED && frame->pc >= frame->blob->stubs_start;
}

static enum frame_shape shape_by_instructions(const struct search *search)
{
    const struct hotspot_machine *machine = search->vm->machine;
    struct memory *memory = search->vm->memory;
    const struct blob *blob = search->frame->blob;
    uint64_t pc = search->frame->pc;
    if (!search->from->interrupted) {
        return SHAPE_UNKNOWN;
    }
    enum frame_shape shape = hotspot_shape_at(
        memory, is_in_stubs(search->frame) ? machine->call_stubs : machine->patterns, pc);
    if (shape == SHAPE_UNKNOWN && blob->method && pc < blob->frame_complete &&
        !hotspot_code_precedes(memory, machine->allocations, blob->code_start, pc)) {
        return SHAPE_EMPTY;
    }
    return shape;
}

static bool step_compiled(struct search *search, struct java_frame *frame)
{
    enum frame_shape shape = shape_by_instructions(search);
    if (shape != SHAPE_UNKNOWN) {
        if (is_in_stubs(frame)) {
            frame->type = JAVA_FRAME_STUB;
        }
        return try_shape(search, shape);
    }
    if (try_shape(search, SHAPE_FULL)) {
        return true;
    }
    /* Barriers and intrinsics push registers, and native wrappers align the stack. */
    search->least = VERDICT_UNKNOWN;
    return (frame->type == JAVA_FRAME_NATIVE_WRAPPER && try_frame_pointer(search)) ||
           try_upwards(search, frame->sp + frame->blob->frame_size) ||
           (search->from->interrupted && try_shape(search, SHAPE_EMPTY));
}

static bool try_return_address(const struct search *search, uint64_t word, uint64_t own_sp)
{
    struct hotspot *vm = search->vm;
    struct java_frame caller = {hotspot_return_address(vm, word), own_sp, .fp = search->frame->fp};
    if (is_in_compiled_code(vm, caller.pc)) {
        for (const uint8_t *slot = vm->machine->sender_sp_registers; *slot != REGISTER_NONE;
             slot++) {
            caller.sp = registers_get(search->from->registers, *slot);
            if (caller.sp - own_sp < SEARCH_WORDS * WORD && try_caller(search, caller)) {
                return true;
            }
        }
    }
    caller.sp = own_sp;
    return try_caller(search, caller);
}

static bool try_return_registers(const struct search *search)
{
    const uint8_t *slot = search->vm->machine->return_registers;
    for (; *slot != REGISTER_NONE; slot++) {
        uint64_t word = registers_get(search->from->registers, *slot);
        if (try_return_address(search, word, search->frame->sp)) {
            return true;
        }
    }
    return false;
}

/* Between frames, the return address is near the top of the stack or in a register. */
static bool step_frameless(struct search *search)
{
    enum { NEAR_WORDS = 6 };
    struct hotspot *vm = search->vm;
    uint64_t sp = search->frame->sp;
    bool has_link = vm->target->arch->link != REGISTER_NONE;
    if (!has_link && try_return_address(search, hotspot_word(vm, sp), sp + WORD)) {
        return true;
    }
    if (try_return_registers(search)) {
        return true;
    }
    for (uint64_t at = sp + WORD; at < sp + NEAR_WORDS * WORD; at += WORD) {
        if (try_return_address(search, hotspot_word(vm, at), at + WORD)) {
            return true;
        }
    }
    return false;
}

/* The interpreter has linked a new frame, and is pushing its fixed slots. */
static bool step_half_built(struct search *search)
{
    struct hotspot *vm = search->vm;
    const struct java_frame *frame = search->frame;
    if (frame->fp - frame->sp > (uint64_t)-vm->slots->monitors * WORD) {
        return false;
    }
    struct java_frame caller = hotspot_frame_above(vm, frame->fp + LINK_SIZE);
    caller.sp = frame->sp < frame->fp
                    ? hotspot_pointer_slot(vm, frame->fp, vm->slots->sender_sp)
                    : registers_get(search->from->registers, vm->machine->sender_sp_registers[0]);
    return try_caller(search, caller);
}

static void take_running_index(const struct unsettled *from, struct java_frame *frame)
{
    uint64_t pointer = registers_get(from->registers, from->stack->vm->machine->bytecode_register);
    if (pointer - frame->method->code < frame->method->code_size) {
        frame->index = (uint32_t)(pointer - frame->method->code);
    } else {
        frame->approximate = !frame->method->is_native;
    }
}

static bool step_interpreter(struct search *search, struct java_frame *frame)
{
    struct hotspot *vm = search->vm;
    struct java_frame built = *frame;
    bool is_built = hotspot_frame_identify_interpreted(search->stack, &built);
    /* A frame has a last sp only during a call, and then the callee may be what is running. */
    if (!is_built || hotspot_slot(vm, frame->fp, vm->slots->last_sp) != 0) {
        if (step_half_built(search) || step_frameless(search)) {
            return true;
        }
        if (!is_built || !is_nearest_interpreted(vm, &built)) {
            return false;
        }
    } else {
        take_running_index(search->from, &built);
    }
    *frame = built;
    *search->caller = hotspot_frame_caller(vm, frame);
    return hotspot_frame_identify(search->stack, search->caller, CALL_OF_JAVA);
}

static bool try_native_caller(const struct search *search, struct java_frame caller)
{
    const struct target *target = search->vm->target;
    *search->caller = caller;
    return hotspot_stack_has(search->stack, caller.sp) && caller.sp >= search->frame->sp &&
           snapshot_find_module(target->snapshot, caller.pc) &&
           mappings_is_code(&target->snapshot->mappings, caller.pc) &&
           target->arch->follows_call(target->memory, caller.pc) != VERDICT_NO;
}

static bool step_to_native(const struct search *search, enum frame_shape shape)
{
    if (shape != SHAPE_UNKNOWN) {
        return try_native_caller(search, caller_of_shape(search, shape));
    }
    return try_native_caller(search,
                             hotspot_frame_above(search->vm, search->frame->fp + LINK_SIZE));
}

/* Whether the frame pointer is the stub's own, and not what an outer frame left in the register. */
static bool owns_frame_pointer(const struct search *search)
{
    const struct java_frame *frame = search->frame;
    struct java_frame outer = {search->vm->globals.call_stub_return, frame->sp, .fp = frame->fp};
    return frame->fp + LINK_SIZE - frame->sp == frame->blob->frame_size ||
           (!hotspot_frame_identify_interpreted(search->stack, &outer) &&
            !hotspot_frame_identify(search->stack, &outer, CALL_OF_JAVA));
}

/* How many of the places where a stub without a frame pointer keeps its caller hold a sound one. */
static unsigned count_callers(const struct search *search, const struct search *registers)
{
    bool interrupted = search->from->interrupted;
    /* Code that delivers an exception is jumped to, with the pc in a register. */
    unsigned count = interrupted && registers && try_return_registers(registers);
    count += interrupted && try_shape(search, SHAPE_EMPTY);
    return count + (search->frame->blob->frame_size && try_shape(search, SHAPE_FULL));
}

static bool step_called_from_java(const struct search *search, enum frame_shape shape)
{
    struct search any = *search;
    any.call = CALL_OF_STUB;
    struct search sure = any;
    sure.least = VERDICT_YES;
    if (try_shape(&any, shape) || try_frame_pointer(&sure) ||
        (owns_frame_pointer(search) && try_frame_pointer(&any))) {
        return true;
    }
    unsigned count = count_callers(&sure, NULL);
    count = count ? count : count_callers(&any, search);
    if (count > 0) {
        return count == 1;
    }
    /* A return from a call to Java this far up would mean that a frame lies between. */
    uint64_t lowest = search->frame->sp + WORD;
    any.least = VERDICT_UNKNOWN;
    return try_upwards(&sure, lowest) ||
           (try_upwards(&any, lowest) && !is_calling_java(search->vm, search->caller));
}

static bool step_stub(struct search *search)
{
    enum { CALL_STUB_REACH = 320 };
    const struct java_frame *frame = search->frame;
    enum frame_shape shape = shape_by_instructions(search);
    uint64_t past_call = frame->pc - search->vm->globals.call_stub_return;
    if (frame->blob->kind == BLOB_UPCALL || past_call + CALL_STUB_REACH < 2 * CALL_STUB_REACH) {
        if (step_to_native(search, shape)) {
            return true;
        }
    } else if (search->from->native_caller &&
               (step_to_native(search, SHAPE_EMPTY) || step_to_native(search, shape))) {
        return true;
    }
    return step_called_from_java(search, frame->blob->kind == BLOB_DISPATCH ? SHAPE_EMPTY : shape);
}

bool hotspot_step_unsettled(const struct unsettled *from, struct java_frame *frame,
                            struct java_frame *caller)
{
    struct hotspot *vm = from->stack->vm;
    struct search search = {from, from->stack, vm, frame, caller, CALL_OF_JAVA, VERDICT_NO};
    frame->type = JAVA_FRAME_STUB;
    if (hotspot_in_interpreter(vm, frame->pc)) {
        return step_interpreter(&search, frame);
    }
    frame->blob = hotspot_blob(vm, frame->pc);
    if (!frame->blob) {
        return false;
    }
    switch (frame->blob->kind) {
    case BLOB_COMPILED:
    case BLOB_NATIVE_WRAPPER:
        if (!hotspot_frame_identify(from->stack, frame, CALL_OF_STUB)) {
            return false;
        }
        /* The linkers of method handles are native wrappers with no frame. */
        return frame->blob->frame_size ? step_compiled(&search, frame)
                                       : try_shape(&search, SHAPE_EMPTY);
    case BLOB_ADAPTER:
        return step_frameless(&search) || step_stub(&search);
    case BLOB_DEOPTIMIZER:
    case BLOB_CONTINUATION:
        return false; /* the frames beyond it are being rewritten */
    default:
        return step_stub(&search);
    }
}

bool hotspot_step_barrier(const struct java_stack *stack, const struct java_frame *frame,
                          struct java_frame *caller)
{
    /* Only stack arguments and the ContinuationEntry lie between, and neither holds a pc. */
    struct search search = {NULL, stack, stack->vm, frame, caller, CALL_OF_JAVA, VERDICT_UNKNOWN};
    return try_upwards(&search, frame->sp + LINK_SIZE);
}
