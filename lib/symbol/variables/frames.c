/*
 * A stack has only the pc and sp of each frame, so the steps that found them by tables are taken
 * again for the other registers. Past any other step, or one that disagrees, those are unknown.
 */
#include "symbol/variables/frames.h"

#include "snapshot/variables.h"
#include "unwind/compact.h"

static const struct cfi_rule *rule_of(struct variable_reader *reader, const struct frame *frame)
{
    struct code_site *site =
        code_sites_find(&reader->code, frame->pc, (frame->flags & FRAME_INTERRUPTED) != 0);
    if (!site->is_code || !site->module) {
        return NULL;
    }
    code_sites_resolve(&reader->code, site, 0);
    return site->rule;
}

/* The unwinder's rules leave these registers out, so the same program is run for them. */
static const struct cfi_rule *saved_float_rule(struct variable_reader *reader,
                                               const struct variable_frame *frame)
{
    void **slot = map_slot(&reader->saved_float_rules, frame->address);
    const struct module *module = snapshot_find_module(reader->target.snapshot, frame->address);
    struct cfi_program program;
    if (!*slot && module &&
        cfi_lookup_find(&reader->code.lookup, module, frame->address, &program) == CFI_FOUND) {
        struct arch arch = *reader->target.arch;
        arch.slot_of_dwarf = arch.float_registers.slot_with_saved;
        *slot = without_const(cfi_rule_at(&arch, &program, frame->address, &reader->arena));
    }
    return *slot;
}

static void restore_floats(struct variable_reader *reader, const struct variable_frame *callee,
                           struct variable_frame *caller)
{
    const struct float_registers *floats = &reader->target.arch->float_registers;
    const struct cfi_rule *rule =
        floats->saved_count > 0 && callee->has_cfa ? saved_float_rule(reader, callee) : NULL;
    if (!rule || rule->signal_frame) {
        return;
    }
    memcpy(caller->saved_floats, callee->saved_floats, sizeof(caller->saved_floats));
    caller->known_floats = callee->known_floats;
    for (size_t i = 0; i < rule->column_count && rule->columns[i].slot < floats->saved_count; i++) {
        const struct cfi_column *column = &rule->columns[i];
        bool is_known =
            column->location == CFI_AT_OFFSET &&
            memory_read_unsigned(&reader->memory, callee->cfa + (uint64_t)column->offset,
                                 sizeof(uint64_t), &caller->saved_floats[column->slot]);
        unsigned bit = 1U << column->slot;
        caller->known_floats =
            (uint8_t)(is_known ? caller->known_floats | bit : caller->known_floats & ~bit);
    }
}

static enum step_result repeat_step(struct variable_reader *reader, struct step *step,
                                    struct variable_frame *callee, const char *via)
{
    struct frame unused = callee->frame;
    if (strcmp(via, "cfi") == 0) {
        const struct cfi_rule *rule = rule_of(reader, &callee->frame);
        return rule ? cfi_apply(rule, step, &unused) : STEP_DECLINED;
    }
    if (strcmp(via, "signal") == 0) {
        return step->arch->step_signal(step);
    }
    const struct module *module = snapshot_find_module(reader->target.snapshot, callee->address);
    if (strcmp(via, "compact") == 0 && module) {
        uint64_t fde_address = 0;
        return compact_unwind_step(&reader->target, module, step, &unused, &fde_address);
    }
    return strcmp(via, "call") == 0 ? arch_step_at_entry(step) : STEP_DECLINED;
}

static bool restore_registers(struct variable_reader *reader, struct variable_frame *callee,
                              struct variable_frame *caller)
{
    const struct snapshot *snapshot = reader->target.snapshot;
    const struct arch *arch = snapshot->arch;
    struct step step = {.arch = arch,
                        .memory = &reader->memory,
                        .mappings = &snapshot->mappings,
                        .pointer_signature_mask = snapshot->pointer_signature_mask,
                        .callee = &callee->registers,
                        .interrupted = (callee->frame.flags & FRAME_INTERRUPTED) != 0,
                        .caller = &caller->registers};
    /* Of a delta, `memory` has only the stack, but a step also reads code and tables. */
    step.memory = snapshot->delta ? reader->target.memory : step.memory;
    caller->registers = callee->registers;
    caller->registers.known &= arch->callee_saved;
    return repeat_step(reader, &step, callee, caller->frame.via) == STEP_CALLER &&
           step_strip(&step, registers_get(&caller->registers, arch->pc)) == caller->frame.pc &&
           registers_get(&caller->registers, arch->sp) == caller->frame.sp;
}

static void find_cfa(struct variable_reader *reader, struct variable_frame *frame)
{
    const struct cfi_rule *rule = rule_of(reader, &frame->frame);
    if (rule && rule->cfa.location == CFI_IN_REGISTER) {
        frame->has_cfa = registers_has(&frame->registers, rule->cfa.source);
        frame->cfa =
            registers_get(&frame->registers, rule->cfa.source) + (uint64_t)rule->cfa.offset;
        frame->lacks_frame_pointer =
            (frame->frame.flags & FRAME_INTERRUPTED) && rule->cfa.source != reader->target.arch->fp;
    }
}

/* What the stack itself says. A chain of frame pointers may give only a bound for sp. */
static void keep_stored_registers(const struct arch *arch, struct variable_frame *frame)
{
    const struct frame *stored = &frame->frame;
    bool is_by_pointer = strcmp(stored->via, "fp") == 0;
    frame->registers.known = 0;
    if (strcmp(stored->via, "scan") == 0 || (is_by_pointer && (stored->flags & FRAME_AFTER_GAP))) {
        return;
    }
    if (!is_by_pointer) {
        registers_set(&frame->registers, arch->sp, stored->sp);
    }
    if (stored->fp && (is_by_pointer || strcmp(stored->via, "instructions") == 0)) {
        registers_set(&frame->registers, arch->fp, stored->fp);
    }
}

static void step_out(struct variable_reader *reader, struct variable_frame *callee,
                     struct variable_frame *caller)
{
    if (!restore_registers(reader, callee, caller)) {
        keep_stored_registers(reader->target.arch, caller);
        return;
    }
    if (caller->frame.flags & FRAME_INTERRUPTED) {
        caller->innermost = &caller->registers;
        return;
    }
    if (!callee->has_cfa) {
        callee->has_cfa = true;
        callee->cfa = caller->frame.sp;
    }
    caller->innermost = callee->innermost;
    caller->innermost_floats = callee->innermost_floats;
    restore_floats(reader, callee, caller);
}

static void begin_innermost(struct variable_reader *reader, struct variable_frame *frame)
{
    const struct arch *arch = reader->target.arch;
    const struct thread *thread = reader->thread;
    if (strcmp(frame->frame.via, "registers") != 0) {
        keep_stored_registers(arch, frame);
        return;
    }
    frame->registers = thread->registers;
    frame->innermost = &frame->registers;
    frame->innermost_floats = snapshot_float_registers(reader->target.snapshot, thread);
    for (unsigned i = 0; i < arch->float_registers.saved_count; i++) {
        uint8_t bytes[FLOAT_REGISTER_SIZE];
        size_t size = 0;
        if (frame_read_register(reader, frame, arch->float_registers.first_saved + i, bytes,
                                &size) == AVAILABLE) {
            frame->saved_floats[i] = decode_unsigned(bytes, sizeof(uint64_t), false);
            frame->known_floats |= (uint8_t)(1U << i);
        }
    }
}

void frames_recover(struct variable_reader *reader, struct variable_frames *frames)
{
    const struct stack *stack = &reader->thread->stack;
    size_t count = min_u64(stack->count, NATIVE_FRAME_LIMIT);
    frames->count = 0;
    VECTOR_RESERVE(frames, count);
    for (frames->count = 0; frames->count < count; frames->count++) {
        struct variable_frame *frame = &frames->items[frames->count];
        const struct frame *stored = &stack->frames[frames->count];
        *frame = (struct variable_frame){
            .frame = *stored, .physical = frames->count, .address = frame_lookup_address(stored)};
        if (frames->count == 0) {
            begin_innermost(reader, frame);
        } else {
            step_out(reader, frame - 1, frame);
        }
        if (strcmp(stored->kind, KIND_NATIVE) == 0) {
            frame->function = function_at(reader, frame->address);
            find_cfa(reader, frame);
        }
    }
}

/*
 * gcc describes a value in a register across a call only if the call leaves that register alone,
 * which -fipa-ra can know of any. clang goes on describing one that the call overwrites.
 */
static bool trusts_scratch_registers(const struct variable_frame *frame)
{
    return !frame->is_tail_call && ((frame->frame.flags & FRAME_INTERRUPTED) ||
                                    (frame->function && frame->function->is_from_gcc));
}

static enum availability read_float(const struct float_registers *floats,
                                    const struct variable_frame *frame, uint64_t number,
                                    uint8_t *bytes, size_t *size)
{
    uint64_t saved = number - floats->first_saved;
    if (saved < floats->saved_count && !(frame->frame.flags & FRAME_INTERRUPTED)) {
        *size = sizeof(uint64_t);
        encode_unsigned(bytes, *size, frame->saved_floats[saved], false);
        return frame->known_floats & (1U << saved) ? AVAILABLE : NOT_CAPTURED;
    }
    if (!trusts_scratch_registers(frame)) {
        return OPTIMIZED_OUT;
    }
    struct cursor note = cursor_at(cursor_over(frame->innermost_floats, LITTLE_ENDIAN_64),
                                   floats->offset + (number - floats->first) * FLOAT_REGISTER_SIZE);
    struct bytes value = cursor_bytes(&note, FLOAT_REGISTER_SIZE);
    *size = value.size;
    return value.data && memcpy(bytes, value.data, value.size) ? AVAILABLE : NOT_CAPTURED;
}

enum availability frame_read_register(const struct variable_reader *reader,
                                      const struct variable_frame *frame, uint64_t number,
                                      uint8_t *bytes, size_t *size)
{
    const struct arch *arch = reader->target.arch;
    if (number - arch->float_registers.first < arch->float_registers.count) {
        return read_float(&arch->float_registers, frame, number, bytes, size);
    }
    unsigned slot = arch->slot_of_dwarf(number);
    const struct registers *registers = &frame->registers;
    bool is_scratch =
        slot >= REGISTER_LIMIT || (!(arch->callee_saved & REGISTER_BIT(slot)) && slot != arch->sp);
    if (is_scratch && !registers_has(registers, slot)) {
        if (!trusts_scratch_registers(frame)) {
            return OPTIMIZED_OUT;
        }
        registers = frame->innermost;
    }
    if (!registers || !registers_has(registers, slot)) {
        return frame->is_tail_call ? OPTIMIZED_OUT : NOT_CAPTURED;
    }
    *size = arch->encoding.word_size;
    encode_unsigned(bytes, *size, registers->values[slot], arch->encoding.big_endian);
    return AVAILABLE;
}
