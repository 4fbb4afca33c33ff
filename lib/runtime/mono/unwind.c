/* Steps through compiled code by the call-frame instructions that Mono keeps for it. */
#include "runtime/mono/mono.h"
#include "unwind/cfi.h"

/* The instructions have no CIE. These are its constants. */
enum { RETURN_COLUMN = 16, OPCODE_GO_TO_EPILOG = 0x1c, RULES_LIMIT = 64 * KIB };

/* What Mono builds below a frame that faulted, before it calls its handler as if from there. */
enum { FAULT_CONTEXT = 4 * WORD, FAULT_FRAME_SIZE = 560, FAULT_ALIGNMENT = 16 };

uint8_t mono_register_slot(const struct arch *arch, uint32_t number)
{
    static const uint8_t dwarf_numbers[CONTEXT_REGISTER_COUNT] = {0, 2,  1,  3,  7,  6,  4,  5, 8,
                                                                  9, 10, 11, 12, 13, 14, 15, 16};
    return number < CONTEXT_REGISTER_COUNT ? arch->slot_of_dwarf(dwarf_numbers[number])
                                           : REGISTER_NONE;
}

static bool read_context(const struct step *step, uint64_t address, uint64_t wanted)
{
    const struct arch *arch = step->arch;
    struct probe probe = {.memory = step->memory};
    wanted |= REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);
    step->caller->known = 0;
    for (uint32_t number = 0; number < CONTEXT_REGISTER_COUNT; number++) {
        uint8_t slot = mono_register_slot(arch, number);
        if (slot != REGISTER_NONE && (wanted & REGISTER_BIT(slot))) {
            registers_set(step->caller, slot,
                          probe_word(&probe, address + (uint64_t)number * WORD));
        }
    }
    return !probe.failed;
}

static const struct cfi_rule *rule_of(const struct arch *arch, struct mono_position *position)
{
    const struct mono_code *code = &position->code;
    if (!position->rule) {
        struct cfi_program program = {
            .instructions = scanner_copy(code->unwind_rules, position->arena, RULES_LIMIT),
            .start = code->start,
            .end = code->start + code->size,
            .code_alignment = 1,
            .data_alignment = -WORD,
            .return_column = RETURN_COLUMN,
            .private_opcode = OPCODE_GO_TO_EPILOG,
            .private_location = code->start + code->size - code->epilog_size,
        };
        position->rule = program.instructions.data
                             ? cfi_rule_at(arch, &program, position->address, position->arena)
                             : NULL;
    }
    return position->rule;
}

/*
 * Call thunks, unboxing and interface dispatch stubs, and an AOT image's PLT are in no table. They
 * only jump on, so the return address is still on top of the stack.
 */
static enum step_result step_thunk(struct mono *mono, struct step *step, struct frame *frame)
{
    const struct snapshot *snapshot = mono->target->snapshot;
    const struct module *module = snapshot_find_module(snapshot, frame->pc);
    bool in_aot_image = false;
    for (size_t i = 0; module && i < mono->aot_modules.count; i++) {
        uint64_t start = mono->aot_modules.items[i]->start;
        in_aot_image = in_aot_image || (start >= module->start && start < module->end);
    }
    uint64_t return_address;
    if ((module ? !in_aot_image : !mappings_is_code(step->mappings, frame->pc)) ||
        !memory_read_word(step->memory, frame->sp, &return_address) ||
        !mono_position_at(mono, return_address - 1) ||
        step->arch->follows_call(step->memory, return_address) == VERDICT_NO) {
        return STEP_DECLINED;
    }
    frame->kind = KIND_STUB;
    frame->detail = mono->build.module->start;
    return arch_step_at_entry(step);
}

/* The rule of one of the runtime's own frames. */
static const struct cfi_rule *runtime_rule(struct mono *mono, uint64_t address)
{
    static const struct cfi_rule none = {.cfa.location = CFI_UNDEFINED};
    void **slot = map_slot(&mono->runtime_rules, address);
    struct cfi_program program;
    if (!*slot) {
        const struct cfi_rule *rule =
            cfi_lookup_find(&mono->functions, mono->build.module, address, &program) == CFI_FOUND
                ? cfi_rule_at(mono->target->arch, &program, address, &mono->arena)
                : NULL;
        *slot = without_const(rule ? rule : &none);
    }
    return *slot;
}

/* Whether the context is that of a fault whose handler's frame ends at `above`. */
static bool read_fault_context(struct step *step, uint64_t context, uint64_t above, uint64_t gap)
{
    struct probe probe = {.memory = step->memory};
    return align_down(probe_word(&probe, context + CONTEXT_RSP * WORD), FAULT_ALIGNMENT) ==
               above + gap &&
           probe_word(&probe, context + CONTEXT_RIP * WORD) == probe_word(&probe, above - WORD) &&
           read_context(step, context, UINT64_MAX);
}

/*
 * After a SIGSEGV, be it a null reference or a crash, the thread goes on in a function that was
 * never called. The registers at the fault are in a context just above its frame.
 */
static enum step_result step_fault_handler(struct mono *mono, struct step *step, uint64_t address)
{
    const struct cfi_column *cfa = &runtime_rule(mono, address)->cfa;
    if (cfa->location != CFI_IN_REGISTER || !registers_has(step->callee, cfa->source)) {
        return STEP_DECLINED;
    }
    uint64_t above = registers_get(step->callee, cfa->source) + (uint64_t)cfa->offset;
    step->caller_interrupted = true;
    if (read_fault_context(step, above + FAULT_CONTEXT, above, FAULT_FRAME_SIZE)) {
        return STEP_CALLER;
    }
    /* From Mono 6.12 on, the context is thread-local, and the function keeps a pointer to it. */
    uint64_t pc;
    if (!memory_read_word(step->memory, above - WORD, &pc) ||
        step->arch->follows_call(step->memory, pc) != VERDICT_NO) {
        return STEP_DECLINED;
    }
    for (unsigned slot = 0; slot < step->arch->register_count; slot++) {
        if (registers_has(step->callee, slot) &&
            read_fault_context(step, registers_get(step->callee, slot), above, 0)) {
            return STEP_CALLER;
        }
    }
    return STEP_DECLINED;
}

/*
 * A thread that was not stopped has only pc and sp. A wrapper's rules need rbp, which the wrapper
 * noted on its way out, and they restore all the rest.
 */
static void recover_frame_pointer(struct mono *mono, struct step *step, struct frame *frame)
{
    struct mono_thread thread;
    mono_find_thread(mono, mono->thread, &thread);
    struct transition transition = mono_transitions(mono, &thread);
    while (mono_next_transition(mono, &transition) && transition.sp <= frame->sp) {
        if (transition.sp == frame->sp) {
            mono->corrected = *step->callee;
            registers_set(&mono->corrected, step->arch->fp, transition.fp);
            step->callee = &mono->corrected;
            frame->fp = transition.fp;
            return;
        }
    }
}

void mono_begin_thread(void *state, const struct thread *thread)
{
    struct mono *mono = state;
    mono->thread = thread;
    mono->callee_is_compiled = false;
}

enum step_result mono_step(void *state, struct step *step, struct frame *frame)
{
    struct mono *mono = state;
    const struct module *runtime = mono->build.module;
    uint64_t address = frame->pc - !step->interrupted;
    bool called_compiled = mono->callee_is_compiled;
    struct mono_position *position = mono_position_at(mono, address);
    mono->callee_is_compiled = position != NULL;
    if (address >= runtime->start && address < runtime->end) {
        return step_fault_handler(mono, step, address);
    }
    if (!position && step->interrupted) {
        return step_thunk(mono, step, frame);
    }
    if (!position) {
        /* Mono's code mostly has no frame pointer: a guess would pass over frames unseen. */
        bool generated =
            called_compiled && !snapshot_find_module(mono->target->snapshot, frame->pc);
        return generated ? step_fail(step, END_BAD_MANAGED_FRAME) : STEP_DECLINED;
    }

    if (!registers_has(step->callee, step->arch->fp)) {
        recover_frame_pointer(mono, step, frame);
    }
    if (mono->target->snapshot->has_values && position->code.kind == CODE_JIT) {
        frame->registers = step->callee;
    }
    frame->kind = position->code.kind == CODE_TRAMPOLINE ? KIND_STUB : KIND_MONO;
    frame->detail = runtime->start;
    const struct cfi_rule *rule = rule_of(step->arch, position);
    return rule ? cfi_apply(rule, step, frame) : step_fail(step, END_BAD_UNWIND_INFO);
}

bool mono_is_code(void *state, uint64_t address)
{
    return mono_position_at(state, address) != NULL;
}

static bool read_transition(struct mono *mono, const struct transition *transition,
                            struct step *step)
{
    const struct arch *arch = step->arch;
    if (transition->context != 0) {
        return read_context(step, transition->context, arch->callee_saved);
    }
    uint64_t pc;
    if (transition->sp == 0 || !memory_read_word(step->memory, transition->sp - WORD, &pc)) {
        return false;
    }
    step->caller->known = 0;
    registers_set(step->caller, arch->pc, pc);
    registers_set(step->caller, arch->sp, transition->sp);
    registers_set(step->caller, arch->fp, transition->fp);
    return mono_position_at(mono, pc - 1) != NULL;
}

bool mono_resume(void *state, struct step *step)
{
    struct mono *mono = state;
    struct mono_thread thread;
    mono->callee_is_compiled = false;
    if (!mono_find_thread(mono, mono->thread, &thread)) {
        return false;
    }
    uint64_t sp = registers_get(step->callee, step->arch->sp);
    struct transition transition = mono_transitions(mono, &thread);
    while (mono_next_transition(mono, &transition)) {
        if (read_transition(mono, &transition, step) &&
            registers_get(step->caller, step->arch->sp) > sp) {
            return true;
        }
    }
    return false;
}
