#include "arch/analysis/state.h"

/* Registers are saved first, so the stores past this many are of no interest. */
enum { STORE_LIMIT = 128 };

bool value_resolve(const struct code *code, struct value value, uint64_t *number)
{
    *number = value.number;
    return value.origin == ORIGIN_CONSTANT ||
           (value.origin == ORIGIN_MEMORY &&
            memory_read_word(code->step->memory, value.number, number));
}

static struct value resolved(const struct code *code, struct value value)
{
    uint64_t number;
    if (value.origin != ORIGIN_MEMORY) {
        return value;
    }
    return value_resolve(code, value, &number) ? (struct value){number, ORIGIN_CONSTANT}
                                               : VALUE_UNKNOWN;
}

void state_init_known(struct state *state, const struct registers *registers)
{
    *state = (struct state){0};
    for (unsigned slot = 0; slot < REGISTER_LIMIT; slot++) {
        state->registers[slot] = registers_has(registers, slot)
                                     ? (struct value){registers->values[slot], ORIGIN_CONSTANT}
                                     : VALUE_UNKNOWN;
    }
}

void state_init_entry(struct state *state)
{
    *state = (struct state){0};
    for (unsigned slot = 0; slot < REGISTER_LIMIT; slot++) {
        state->registers[slot].origin = (uint8_t)slot;
    }
}

struct value state_load(const struct state *state, struct value address)
{
    for (const struct store *store = state->stores; store; store = store->earlier) {
        if (value_equal(store->address, address)) {
            return store->value;
        }
    }
    return address.origin == ORIGIN_CONSTANT ? (struct value){address.number, ORIGIN_MEMORY}
                                             : VALUE_UNKNOWN;
}

static void store(struct state *state, struct value address, struct value value,
                  const struct arch *arch, struct arena *arena)
{
    bool may_be_stack = address.origin == arch->sp || address.origin == ORIGIN_ALIGNED ||
                        address.origin == ORIGIN_CONSTANT;
    if (may_be_stack && state->store_count < STORE_LIMIT) {
        struct store entry = {address, value, state->stores};
        state->stores = arena_copy(arena, &entry, sizeof(entry));
        state->store_count++;
    }
}

static struct value compute(const struct arch *arch, enum operation operation, struct value left,
                            struct value right)
{
    if (right.origin != ORIGIN_CONSTANT || left.origin == ORIGIN_UNKNOWN) {
        return VALUE_UNKNOWN;
    }
    if (operation == OPERATION_AND || operation == OPERATION_OR) {
        if (left.origin != ORIGIN_CONSTANT) {
            return VALUE_UNKNOWN;
        }
        left.number =
            operation == OPERATION_AND ? left.number & right.number : left.number | right.number;
    } else if (left.origin == ORIGIN_MEMORY && right.number != 0) {
        return VALUE_UNKNOWN;
    } else {
        left.number += operation == OPERATION_SUBTRACT ? -right.number : right.number;
    }
    left.number = wrap_to_word(arch, left.number);
    return left;
}

static void apply_effect(struct state *state, const struct effect *effect, const struct code *code,
                         struct arena *arena)
{
    const struct arch *arch = code->step->arch;
    struct value *registers = state->registers;
    struct value left = {0, ORIGIN_CONSTANT};
    struct value right = {(uint64_t)effect->immediate, ORIGIN_CONSTANT};
    left = effect->left == REGISTER_NONE ? left : registers[effect->left];
    right = effect->right == REGISTER_NONE ? right : registers[effect->right];

    bool sets_sp = effect->operation != OPERATION_STORE && effect->subject == arch->sp;
    struct value result =
        compute(arch, effect->operation, sets_sp ? resolved(code, left) : left, right);
    if (effect->operation == OPERATION_STORE) {
        bool known = effect->subject != REGISTER_NONE;
        store(state, result, known ? registers[effect->subject] : VALUE_UNKNOWN, arch, arena);
        return;
    }
    if (effect->operation == OPERATION_LOAD) {
        bool back_chain = code->set->has_back_chain && value_equal(result, registers[arch->sp]);
        result = state_load(state, result);
        result = sets_sp || back_chain ? resolved(code, result) : result;
    } else if (effect->operation == OPERATION_AND && sets_sp && left.origin == arch->sp) {
        result = (struct value){0, ORIGIN_ALIGNED};
    }
    registers[effect->subject] = result;
}

void state_apply(struct state *state, const struct instruction *instruction,
                 const struct code *code, struct arena *arena)
{
    for (unsigned index = 0; index < instruction->effect_count; index++) {
        apply_effect(state, &instruction->effects[index], code, arena);
    }
    const struct arch *arch = code->step->arch;
    uint64_t clobbered = instruction->clobbered;
    if (instruction->flow == FLOW_CALL) {
        uint64_t all = REGISTER_BIT(arch->register_count) - 1;
        clobbered |= all & ~(arch->callee_saved | REGISTER_BIT(arch->sp));
    }
    for (; clobbered; clobbered &= clobbered - 1) {
        state->registers[__builtin_ctzll(clobbered)] = VALUE_UNKNOWN;
    }
}
