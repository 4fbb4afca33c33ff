#include "arch/analysis/evaluate.h"

#include "arch/analysis/instruction.h"

enum {
    INSTRUCTION_BUDGET = 2000,
    BRANCH_LIMIT = 6,
    CALL_DEPTH_LIMIT = 12,
    STORED_WORD_LIMIT = 64,
    /* Made-up values, in the lowest pages of memory, which no process maps. */
    FIRST_ARGUMENT_MARK = 0xa11,
    STACK_BOTTOM = 0x2000,
    STACK_ENTRY = 0x7000,
    STACK_TOP = 0x8000,
};

/* One way through a function. */
struct evaluation {
    uint64_t pc;
    struct registers registers;
    struct stored_word {
        uint64_t address, value;
    } stack[STORED_WORD_LIMIT];
    size_t stored_count;
    uint64_t return_addresses[CALL_DEPTH_LIMIT];
    size_t depth;
};

enum progress { PROGRESS_MADE, PROGRESS_RETURNED, PROGRESS_FAULTED, PROGRESS_LOST };

static bool is_on_stack(uint64_t address)
{
    return address >= STACK_BOTTOM && address < STACK_TOP;
}

static void forget_stack(struct evaluation *evaluation, uint64_t start, uint64_t end)
{
    for (size_t i = evaluation->stored_count; i-- > 0;) {
        if (evaluation->stack[i].address >= start && evaluation->stack[i].address < end) {
            evaluation->stack[i] = evaluation->stack[--evaluation->stored_count];
        }
    }
}

static enum progress store(struct evaluation *evaluation, uint64_t address, unsigned slot)
{
    forget_stack(evaluation, address, address + 1);
    if (!is_on_stack(address) || evaluation->stored_count == STORED_WORD_LIMIT) {
        return PROGRESS_LOST;
    }
    if (registers_has(&evaluation->registers, slot)) {
        evaluation->stack[evaluation->stored_count++] =
            (struct stored_word){address, registers_get(&evaluation->registers, slot)};
    }
    return PROGRESS_MADE;
}

static enum progress load(const struct code *code, struct evaluation *evaluation, uint64_t address,
                          unsigned slot)
{
    registers_forget(&evaluation->registers, slot);
    for (size_t i = 0; i < evaluation->stored_count; i++) {
        if (evaluation->stack[i].address == address) {
            registers_set(&evaluation->registers, slot, evaluation->stack[i].value);
        }
    }
    uint64_t value;
    if (is_on_stack(address)) {
        return PROGRESS_MADE;
    }
    if (!memory_read_word(code->step->memory, address, &value)) {
        return mappings_find(code->step->mappings, address) ? PROGRESS_LOST : PROGRESS_FAULTED;
    }
    registers_set(&evaluation->registers, slot, value);
    return PROGRESS_MADE;
}

static enum progress apply_effect(const struct code *code, struct evaluation *evaluation,
                                  struct effect effect)
{
    struct registers *registers = &evaluation->registers;
    if ((effect.left != REGISTER_NONE && !registers_has(registers, effect.left)) ||
        (effect.right != REGISTER_NONE && !registers_has(registers, effect.right))) {
        if (effect.operation == OPERATION_STORE) {
            return PROGRESS_LOST;
        }
        registers_forget(registers, effect.subject);
        return PROGRESS_MADE;
    }
    uint64_t left = registers_get(registers, effect.left);
    uint64_t right = effect.right == REGISTER_NONE ? (uint64_t)effect.immediate
                                                   : registers_get(registers, effect.right);
    uint64_t value = effect.operation == OPERATION_SUBTRACT ? left - right
                     : effect.operation == OPERATION_AND    ? left & right
                     : effect.operation == OPERATION_OR     ? left | right
                                                            : left + right;
    value = code->step->arch->encoding.word_size == 4 ? (uint32_t)value : value;
    if (effect.operation == OPERATION_STORE) {
        return store(evaluation, value, effect.subject);
    }
    if (effect.operation == OPERATION_LOAD) {
        return load(code, evaluation, value, effect.subject);
    }
    registers_set(registers, effect.subject, value);
    return PROGRESS_MADE;
}

/* Everything that the instruction at pc does, but for jumping. */
static enum progress apply_next(struct code *code, struct evaluation *evaluation,
                                struct instruction *instruction)
{
    enum progress progress =
        code_decode(code, evaluation->pc, instruction) ? PROGRESS_MADE : PROGRESS_LOST;
    for (size_t i = 0; progress == PROGRESS_MADE && i < instruction->effect_count; i++) {
        progress = apply_effect(code, evaluation, instruction->effects[i]);
    }
    evaluation->registers.known &= ~instruction->clobbered;
    evaluation->pc = instruction_end(instruction);
    return progress;
}

static enum progress jump(const struct code *code, struct evaluation *evaluation,
                          const struct instruction *instruction)
{
    const struct arch *arch = code->step->arch;
    uint64_t *sp = &evaluation->registers.values[arch->sp];
    switch (instruction->flow) {
    case FLOW_NEXT:
    case FLOW_PADDING:
    case FLOW_STUB_CALL:
        return PROGRESS_MADE;
    case FLOW_RETURN:
        if (evaluation->depth == 0) {
            return PROGRESS_RETURNED;
        }
        *sp += arch_return_address_size(arch) + instruction->popped;
        forget_stack(evaluation, 0, *sp);
        evaluation->pc = evaluation->return_addresses[--evaluation->depth];
        return PROGRESS_MADE;
    case FLOW_CALL:
        if (evaluation->depth == CALL_DEPTH_LIMIT) {
            return PROGRESS_LOST;
        }
        *sp -= arch_return_address_size(arch);
        evaluation->return_addresses[evaluation->depth++] = evaluation->pc;
        break;
    default:
        break;
    }
    evaluation->pc = code_destination(code, instruction);
    if (!evaluation->pc && instruction->flow == FLOW_TAIL_CALL) {
        evaluation->pc = registers_get(&evaluation->registers, arch->faults->plt_target);
    }
    return evaluation->pc ? PROGRESS_MADE : PROGRESS_LOST;
}

static bool begin(const struct step *step, uint64_t function, struct code *code,
                  struct evaluation *evaluation, const uint64_t arguments[TRACKED_ARGUMENT_COUNT])
{
    const struct arch *arch = step->arch;
    *code = (struct code){.set = arch->faults ? arch->instruction_set(NULL) : NULL,
                          .step = step,
                          .budget = INSTRUCTION_BUDGET,
                          .resolves_addresses = true};
    *evaluation = (struct evaluation){.pc = function};
    registers_set(&evaluation->registers, arch->sp, STACK_ENTRY);
    for (size_t i = 0; code->set && i < TRACKED_ARGUMENT_COUNT; i++) {
        if (arguments[i] && arch->faults->arguments[i] != REGISTER_NONE) {
            registers_set(&evaluation->registers, arch->faults->arguments[i], arguments[i]);
        } else if (arguments[i]) {
            evaluation->stack[evaluation->stored_count++] = (struct stored_word){
                STACK_ENTRY + (i + 1) * arch->encoding.word_size, arguments[i]};
        }
    }
    return code->set != NULL;
}

static bool add_result(struct evaluation_results *results, const struct registers *registers,
                       unsigned slot)
{
    if (!registers_has(registers, slot)) {
        return false;
    }
    for (size_t i = 0; i < results->count; i++) {
        if (results->values[i] == registers_get(registers, slot)) {
            return true;
        }
    }
    if (results->count == EVALUATION_RESULT_LIMIT) {
        return false;
    }
    results->values[results->count++] = registers_get(registers, slot);
    return true;
}

bool evaluate_getter(const struct step *step, uint64_t function, uint64_t argument,
                     struct evaluation_results *results)
{
    struct code code;
    struct evaluation ways[BRANCH_LIMIT + 1];
    results->count = 0;
    if (!begin(step, function, &code, ways, (uint64_t[TRACKED_ARGUMENT_COUNT]){argument})) {
        return false;
    }
    for (size_t count = 1; count > 0;) {
        struct instruction instruction;
        enum progress progress = apply_next(&code, &ways[count - 1], &instruction);
        if (progress == PROGRESS_MADE && instruction.conditional) {
            if (count == COUNT_OF(ways)) {
                return false;
            }
            ways[count] = ways[count - 1];
            count++;
        }
        struct evaluation *way = &ways[count - 1];
        progress = progress == PROGRESS_MADE ? jump(&code, way, &instruction) : progress;
        if (progress == PROGRESS_LOST ||
            (progress == PROGRESS_RETURNED &&
             !add_result(results, &way->registers, step->arch->faults->result))) {
            return false;
        }
        count -= progress != PROGRESS_MADE;
    }
    return true;
}

/* The real value of whatever holds `mark` in the evaluation. */
static uint64_t value_of_mark(const struct step *step, const struct evaluation *evaluation,
                              uint64_t mark)
{
    const struct registers *marked = &evaluation->registers;
    for (unsigned slot = 0; slot < step->arch->register_count; slot++) {
        if (registers_get(marked, slot) == mark && registers_has(step->callee, slot)) {
            return registers_get(step->callee, slot);
        }
    }
    uint64_t shift =
        registers_get(step->callee, step->arch->sp) - registers_get(marked, step->arch->sp);
    uint64_t value = 0;
    for (size_t i = 0; i < evaluation->stored_count && !value; i++) {
        if (evaluation->stack[i].value == mark && registers_has(marked, step->arch->sp)) {
            memory_read_word(step->memory, evaluation->stack[i].address + shift, &value);
        }
    }
    return value;
}

void evaluate_arguments(const struct step *step, uint64_t function,
                        uint64_t arguments[TRACKED_ARGUMENT_COUNT])
{
    static const uint64_t marks[] = {FIRST_ARGUMENT_MARK, FIRST_ARGUMENT_MARK + 1};
    const struct arch *arch = step->arch;
    struct code code;
    struct evaluation evaluation;
    bool is_known = begin(step, function, &code, &evaluation, marks);
    while (is_known && evaluation.pc != registers_get(step->callee, arch->pc)) {
        struct instruction instruction;
        is_known = apply_next(&code, &evaluation, &instruction) == PROGRESS_MADE &&
                   instruction.flow <= FLOW_CALL;
        if (instruction.flow == FLOW_CALL) {
            evaluation.registers.known &= arch->callee_saved | REGISTER_BIT(arch->sp);
        }
    }
    for (size_t i = 0; i < TRACKED_ARGUMENT_COUNT; i++) {
        arguments[i] = is_known ? value_of_mark(step, &evaluation, marks[i]) : 0;
    }
}
