#include "runtime/hotspot/unwind/search.h"

#include "arch/analysis/analysis.h"

/* Enough for a stub that saves every vector register. */
enum { SEARCH_SIZE = 4 * KIB };

static bool is_in_compiled_code(struct hotspot *vm, uint64_t pc)
{
    const struct blob *blob = hotspot_blob(vm, pc);
    return blob && blob->kind == BLOB_COMPILED;
}

bool hotspot_is_calling_java(struct hotspot *vm, const struct java_frame *frame)
{
    if (frame->type == JAVA_FRAME_INTERPRETED) {
        return hotspot_slot(vm, frame->fp, vm->slots->last_sp) != 0;
    }
    return frame->type == JAVA_FRAME_COMPILED ? hotspot_has_position(vm, frame->blob, frame->pc)
                                              : frame->type == JAVA_FRAME_ENTRY;
}

/* Compiled code often leaves the frame pointer alone, so it may be that of a frame further out. */
bool hotspot_is_nearest_interpreted(struct hotspot *vm, const struct java_frame *frame)
{
    uint64_t last_sp = hotspot_pointer_slot(vm, frame->fp, vm->slots->last_sp);
    if (last_sp > frame->sp + SEARCH_SIZE) {
        return false;
    }
    for (uint64_t address = frame->sp; address < last_sp; address += WORD) {
        /* The adapter to compiled code leaves a copy of the return address behind. */
        uint64_t pc = hotspot_return_address(vm, hotspot_word(vm, address));
        if (is_in_compiled_code(vm, pc) || (hotspot_in_interpreter(vm, pc) && pc != frame->pc)) {
            return false;
        }
    }
    return true;
}

/* Dead frames leave return addresses behind, but those follow calls to somewhere else. */
static enum verdict calls_here(const struct caller_search *search, const struct java_frame *caller)
{
    const struct blob *own = search->frame->blob;
    if (!caller->blob || !own) {
        return VERDICT_UNKNOWN;
    }
    struct hotspot *vm = search->stack->vm;
    const struct blob *callee = hotspot_blob(vm, vm->machine->call_target(vm->memory, caller->pc));
    if (callee == own || (callee && callee->method && callee->method == own->method)) {
        return VERDICT_YES;
    }
    bool elsewhere = callee && callee != caller->blob &&
                     (callee->kind == BLOB_COMPILED || callee->kind == BLOB_DEOPTIMIZER);
    return elsewhere ? VERDICT_NO : VERDICT_UNKNOWN;
}

static bool follows_call(const struct caller_search *search, uint64_t pc)
{
    return search->step->arch->follows_call(search->step->memory, pc) != VERDICT_NO;
}

/* The interpreter passes its sp to the callee, which may since have moved over dead frames. */
static bool has_just_called(const struct caller_search *search, const struct java_frame *caller)
{
    const struct hotspot *vm = search->stack->vm;
    uint64_t passed = registers_get(search->step->callee, vm->machine->sender_sp_registers[0]);
    return search->call == CALL_OF_JAVA && passed &&
           passed == hotspot_pointer_slot(vm, caller->fp, vm->slots->last_sp);
}

static bool is_valid(const struct caller_search *search, struct java_frame *caller)
{
    struct hotspot *vm = search->stack->vm;
    if (caller->sp < search->frame->sp) {
        return false;
    }
    /*
     * The interpreter runs Math.log and its like with no frame: that is searched in turn. Their
     * routines, unlike the compilers' stubs, have no frame size.
     */
    bool may_be_routine = !search->frame->blob || search->frame->blob->frame_size == 0;
    if (search->call == CALL_OF_STUB && search->least == VERDICT_NO && may_be_routine &&
        hotspot_in_interpreter(vm, caller->pc) && follows_call(search, caller->pc)) {
        caller->type = JAVA_FRAME_STUB;
        return hotspot_stack_has(search->stack, caller->sp);
    }
    if (!hotspot_frame_identify(search->stack, caller, search->call) ||
        (caller->type == JAVA_FRAME_INTERPRETED && !search->frame->method &&
         !has_just_called(search, caller) && !hotspot_is_nearest_interpreted(vm, caller))) {
        return false;
    }
    if (!hotspot_frame_may_call(vm, caller, search->frame)) {
        return false;
    }
    enum verdict verdict = calls_here(search, caller);
    if (search->least != VERDICT_NO && verdict != VERDICT_YES && verdict != search->least) {
        return false;
    }
    if (caller->blob && caller->type != JAVA_FRAME_BARRIER &&
        !hotspot_is_calling_java(vm, caller)) {
        if (verdict == VERDICT_YES && search->call == CALL_OF_STUB) {
            return true; /* it may have pushed registers around the call, and is searched in turn */
        }
        if (!follows_call(search, caller->pc)) {
            return false;
        }
    }
    return hotspot_frame_has_callers(search->stack, *caller);
}

bool hotspot_try_caller(const struct caller_search *search, struct java_frame caller)
{
    if (!hotspot_in_code_cache(search->stack->vm, caller.pc) || !is_valid(search, &caller)) {
        return false;
    }
    *search->caller = caller;
    return true;
}

struct java_frame hotspot_caller_of_shape(const struct caller_search *search,
                                          enum frame_shape shape)
{
    const struct hotspot *vm = search->stack->vm;
    const struct java_frame *frame = search->frame;
    uint8_t link = search->step->arch->link;
    uint64_t size = frame->blob->frame_size;
    if (shape == SHAPE_PUSHED) {
        size = LINK_SIZE;
    } else if (shape == SHAPE_EMPTY) {
        size = arch_return_address_size(search->step->arch);
    }
    struct java_frame caller = hotspot_frame_above(vm, frame->sp + size);
    if (shape == SHAPE_EMPTY || shape == SHAPE_ALLOCATED) {
        caller.fp = frame->fp;
        if (link != REGISTER_NONE) {
            caller.pc = hotspot_return_address(vm, registers_get(search->step->callee, link));
        }
    }
    return caller;
}

bool hotspot_try_shape(const struct caller_search *search, enum frame_shape shape)
{
    return shape != SHAPE_UNKNOWN &&
           hotspot_try_caller(search, hotspot_caller_of_shape(search, shape));
}

bool hotspot_try_frame_pointer(const struct caller_search *search)
{
    uint64_t fp = search->frame->fp;
    return fp - search->frame->sp < SEARCH_SIZE &&
           hotspot_try_caller(search, hotspot_frame_above(search->stack->vm, fp + LINK_SIZE));
}

bool hotspot_try_instructions(const struct caller_search *search)
{
    const struct blob *blob = search->frame->blob;
    const struct arch *arch = search->step->arch;
    struct registers found = {0};
    struct step trial = *search->step;
    trial.caller = &found;
    /* A stub that has a frame size is one routine with one entry. */
    trial.function_start = blob->frame_size && !blob->method ? blob->code_start : 0;
    trial.function_end = trial.function_start ? blob->end : 0;
    if (analysis_step(&trial) != STEP_CALLER) {
        return false;
    }
    struct java_frame caller = {
        .pc = hotspot_return_address(search->stack->vm, registers_get(&found, arch->pc)),
        .sp = registers_get(&found, arch->sp),
        .fp = registers_get(&found, arch->fp),
    };
    /* A method's body has its whole frame. An answer with less has taken a stale link register. */
    if (arch->link != REGISTER_NONE && blob->method &&
        caller.sp < search->frame->sp + blob->frame_size) {
        return false;
    }
    return hotspot_try_caller(search, caller);
}

bool hotspot_try_upwards(const struct caller_search *search, uint64_t sp)
{
    for (uint64_t at = sp; at - sp < SEARCH_SIZE && hotspot_stack_has(search->stack, at);
         at += WORD) {
        struct java_frame caller = hotspot_frame_above(search->stack->vm, at);
        if (hotspot_try_caller(search, caller)) {
            return true;
        }
        caller.fp = search->frame->fp;
        if (hotspot_try_caller(search, caller)) {
            return true;
        }
    }
    return false;
}

static bool try_return_address(const struct caller_search *search, uint64_t word, uint64_t own_sp)
{
    struct hotspot *vm = search->stack->vm;
    struct java_frame caller = {hotspot_return_address(vm, word), own_sp, .fp = search->frame->fp};
    /* Only a compiled caller depends on its exact sp. */
    const uint8_t *slot = vm->machine->sender_sp_registers;
    for (; is_in_compiled_code(vm, caller.pc) && *slot != REGISTER_NONE; slot++) {
        caller.sp = registers_get(search->step->callee, *slot);
        if (caller.sp - own_sp < SEARCH_SIZE && hotspot_try_caller(search, caller)) {
            return true;
        }
    }
    caller.sp = own_sp;
    return hotspot_try_caller(search, caller);
}

bool hotspot_try_exception_pc(const struct caller_search *search)
{
    const struct hotspot *vm = search->stack->vm;
    uint64_t pc = registers_get(search->step->callee, vm->machine->exception_pc_register);
    uint64_t sp = search->frame->sp;
    /* On x86 it was popped. Unless it still lies just below sp, the stub has pushed since. */
    if (search->step->arch->link == REGISTER_NONE && hotspot_word(vm, sp - WORD) != pc) {
        return false;
    }
    return try_return_address(search, pc, sp);
}

static bool try_return_registers(const struct caller_search *search)
{
    const uint8_t *slot = search->stack->vm->machine->return_registers;
    for (; *slot != REGISTER_NONE; slot++) {
        uint64_t word = registers_get(search->step->callee, *slot);
        if (try_return_address(search, word, search->frame->sp)) {
            return true;
        }
    }
    return false;
}

static bool try_pushed(const struct caller_search *search, uint64_t address)
{
    return try_return_address(search, hotspot_word(search->stack->vm, address), address + WORD);
}

bool hotspot_try_frameless(const struct caller_search *search)
{
    enum { NEAR_WORDS = 6 };
    uint64_t sp = search->frame->sp;
    if ((search->step->arch->link == REGISTER_NONE && try_pushed(search, sp)) ||
        try_return_registers(search)) {
        return true;
    }
    for (unsigned i = 1; i < NEAR_WORDS; i++) {
        if (try_pushed(search, sp + i * WORD)) {
            return true;
        }
    }
    return false;
}
