#include "runtime/hotspot/unwind/frame.h"

#include "runtime/hotspot/vm/bytecode.h"

uint64_t hotspot_slot(const struct hotspot *vm, uint64_t fp, int slot)
{
    return hotspot_word(vm, hotspot_slot_address(fp, slot));
}

uint64_t hotspot_pointer_slot(const struct hotspot *vm, uint64_t fp, int slot)
{
    enum { WORD_COUNT_LIMIT = 256 * KIB };
    uint64_t value = hotspot_slot(vm, fp, slot);
    bool is_count = value != 0 && value + WORD_COUNT_LIMIT < 2 * WORD_COUNT_LIMIT;
    return is_count ? fp + value * WORD : value;
}

uint64_t hotspot_return_address(const struct hotspot *vm, uint64_t word)
{
    const struct arch *arch = vm->target->arch;
    return arch->strip_return_address
               ? arch->strip_return_address(word, vm->target->snapshot->pointer_signature_mask)
               : word;
}

bool hotspot_frame_identify_interpreted(const struct java_stack *stack, struct java_frame *frame)
{
    struct hotspot *vm = stack->vm;
    uint64_t fp = frame->fp;
    uint64_t fixed_bottom = hotspot_slot_address(fp, vm->slots->monitors);
    if (!hotspot_stack_has(stack, fp) || fixed_bottom < frame->sp) {
        return false;
    }
    /* First what the stack alone can tell, so that no stray pointer is followed into the heap. */
    uint64_t monitors = hotspot_pointer_slot(vm, fp, vm->slots->monitors);
    uint64_t locals = hotspot_pointer_slot(vm, fp, vm->slots->locals);
    if (!hotspot_stack_has(stack, monitors) || monitors > fixed_bottom ||
        !hotspot_stack_has(stack, locals) || locals <= fp) {
        return false;
    }
    struct java_method *method = hotspot_method(vm, hotspot_slot(vm, fp, vm->slots->method));
    if (!method) {
        return false;
    }
    /* While it collects garbage, JDK 8 keeps the index itself in the slot. */
    uint64_t pointer = hotspot_slot(vm, fp, vm->slots->bytecode_pointer);
    uint64_t index = pointer < method->code_size ? pointer : pointer - method->code;
    frame->type = JAVA_FRAME_INTERPRETED;
    frame->method = method;
    frame->index = method->is_native ? 0 : (uint32_t)index;
    return method->is_native || index < method->code_size;
}

static bool identify_entry(const struct java_stack *stack, struct java_frame *frame)
{
    frame->type = JAVA_FRAME_ENTRY;
    if (!hotspot_stack_has(stack, frame->fp) || frame->fp < frame->sp) {
        return false;
    }
    uint64_t wrapper = hotspot_slot(stack->vm, frame->fp, stack->vm->machine->call_wrapper);
    return hotspot_stack_has(stack, wrapper) && wrapper > frame->fp;
}

static bool identify_compiled(struct hotspot *vm, struct java_frame *frame, enum java_call call)
{
    const struct blob *blob = frame->blob;
    frame->type = JAVA_FRAME_COMPILED;
    if (frame->pc == blob->deopt_handlers[0] || frame->pc == blob->deopt_handlers[1]) {
        frame->pc = hotspot_word(vm, frame->sp + blob->original_pc_offset);
        if (frame->pc < blob->code_start || frame->pc >= blob->end) {
            return false;
        }
    }
    return call == CALL_OF_STUB || hotspot_has_position(vm, blob, frame->pc);
}

bool hotspot_frame_identify(const struct java_stack *stack, struct java_frame *frame,
                            enum java_call call)
{
    struct hotspot *vm = stack->vm;
    if (!hotspot_stack_has(stack, frame->sp)) {
        return false;
    }
    if (hotspot_in_interpreter(vm, frame->pc)) {
        return hotspot_frame_identify_interpreted(stack, frame);
    }
    if (frame->pc == vm->globals.call_stub_return) {
        return identify_entry(stack, frame);
    }
    frame->blob = hotspot_blob(vm, frame->pc);
    if (!frame->blob) {
        return false;
    }
    frame->method = frame->blob->method;
    switch (frame->blob->kind) {
    case BLOB_COMPILED:
        return identify_compiled(vm, frame, call);
    case BLOB_NATIVE_WRAPPER:
        frame->type = JAVA_FRAME_NATIVE_WRAPPER;
        return true;
    case BLOB_UPCALL:
        frame->type = JAVA_FRAME_UPCALL;
        return hotspot_stack_has(stack, frame->fp) && frame->fp >= frame->sp;
    case BLOB_CONTINUATION:
        frame->type = JAVA_FRAME_BARRIER;
        return true;
    default:
        frame->type = JAVA_FRAME_STUB;
        return call == CALL_OF_STUB;
    }
}

struct java_frame hotspot_frame_above(const struct hotspot *vm, uint64_t sp)
{
    return (struct java_frame){
        .pc = hotspot_return_address(vm, hotspot_slot(vm, sp, -1)),
        .sp = sp,
        .fp = hotspot_slot(vm, sp, -2),
    };
}

struct java_frame hotspot_frame_caller(const struct hotspot *vm, const struct java_frame *frame)
{
    if (frame->type == JAVA_FRAME_INTERPRETED) {
        /* The locals pushed the frame down, and a compiled caller counts from where sp was. */
        struct java_frame caller = hotspot_frame_above(vm, frame->fp + LINK_SIZE);
        uint64_t sender_sp = hotspot_pointer_slot(vm, frame->fp, vm->slots->sender_sp);
        if (sender_sp > frame->fp) {
            caller.sp = sender_sp;
            return caller;
        }
        /* On AArch64 a callee is built in the part of its caller's operand stack that is unused. */
        return hotspot_in_interpreter(vm, caller.pc) ? caller : (struct java_frame){0};
    }
    if (frame->type == JAVA_FRAME_ENTRY || frame->type == JAVA_FRAME_UPCALL) {
        return hotspot_frame_above(vm, frame->fp + LINK_SIZE);
    }
    return frame->blob->frame_size ? hotspot_frame_above(vm, frame->sp + frame->blob->frame_size)
                                   : (struct java_frame){0};
}

struct scopes hotspot_scopes_of_frame(struct hotspot *vm, const struct java_frame *frame,
                                      struct java_scope *own)
{
    *own = (struct java_scope){frame->method, .index = (int32_t)frame->index};
    return frame->type == JAVA_FRAME_COMPILED ? *hotspot_scopes(vm, frame->blob, frame->pc)
                                              : (struct scopes){own, 1, true};
}

bool hotspot_frame_may_call(struct hotspot *vm, const struct java_frame *caller,
                            const struct java_frame *callee)
{
    if (!callee->method || callee->type == JAVA_FRAME_STUB || !caller->method ||
        vm->globals.jvmci) {
        return true;
    }
    struct java_scope own;
    struct scopes scopes = hotspot_scopes_of_frame(vm, caller, &own);
    return !scopes.exact || hotspot_may_call(vm, &scopes.items[0], callee->method);
}

bool hotspot_frame_has_callers(const struct java_stack *stack, struct java_frame frame)
{
    enum { DEPTH = 3 };
    for (unsigned i = 0; i < DEPTH; i++) {
        if (frame.type == JAVA_FRAME_ENTRY || frame.type == JAVA_FRAME_UPCALL ||
            frame.type == JAVA_FRAME_BARRIER) {
            break;
        }
        enum java_call call = frame.type == JAVA_FRAME_STUB ? CALL_OF_STUB : CALL_OF_JAVA;
        struct java_frame caller = hotspot_frame_caller(stack->vm, &frame);
        if (!hotspot_frame_identify(stack, &caller, call) ||
            !hotspot_frame_may_call(stack->vm, &caller, &frame)) {
            return false;
        }
        frame = caller;
    }
    return true;
}
