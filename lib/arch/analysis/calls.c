#include "arch/analysis/calls.h"

enum {
    LOOK_AHEAD = 512,  /* instructions */
    LOOK_BEHIND = 128, /* bytes */
    POPPED_UNKNOWN = -1,
};

bool calls_sp_is_aligned(const struct arch *arch, struct value sp)
{
    uint64_t number = sp.number - (sp.origin == arch->sp ? arch_return_address_size(arch) : 0);
    return sp.origin == ORIGIN_UNKNOWN || number % CALL_ALIGNMENT == 0;
}

/* Adds what the instruction adds to sp. False if it changes sp in another way. */
static bool follow_sp(const struct arch *arch, const struct instruction *instruction, int64_t *rise)
{
    for (unsigned index = 0; index < instruction->effect_count; index++) {
        const struct effect *effect = &instruction->effects[index];
        if (effect->operation == OPERATION_STORE || effect->subject != arch->sp) {
            continue;
        }
        if (effect->left != arch->sp || effect->right != REGISTER_NONE ||
            (effect->operation != OPERATION_ADD && effect->operation != OPERATION_SUBTRACT)) {
            return false;
        }
        *rise += effect->operation == OPERATION_ADD ? effect->immediate : -effect->immediate;
    }
    return !(instruction->clobbered & REGISTER_BIT(arch->sp));
}

/* The next address on the one path that takes no conditional jump. */
static uint64_t straight_on(const struct instruction *instruction)
{
    return instruction->flow == FLOW_JUMP && !instruction->conditional
               ? instruction->target
               : instruction_end(instruction);
}

/* All of a function's returns pop the same number of bytes, so the first is enough. */
static int popped_at_first_return(struct code *code, uint64_t address)
{
    struct instruction instruction;
    for (unsigned count = 0; count < LOOK_AHEAD && code_decode(code, address, &instruction);
         count++) {
        if (instruction.flow > FLOW_JUMP) {
            return instruction.flow == FLOW_RETURN ? instruction.popped : POPPED_UNKNOWN;
        }
        address = straight_on(&instruction);
    }
    return POPPED_UNKNOWN;
}

static int popped_by(struct code *code, uint64_t function)
{
    if (!function) {
        return POPPED_UNKNOWN;
    }
    struct code_callee *known = &code->callees[function % COUNT_OF(code->callees)];
    if (known->address != function) {
        *known = (struct code_callee){function, popped_at_first_return(code, function)};
    }
    return known->popped;
}

/*
 * A function that returns a structure removes the pointer to it. Its caller allows for that, and so
 * would be one word out of alignment at its next call to unknown code, or at its return.
 */
static bool expects_word_popped(struct code *code, uint64_t address)
{
    const struct arch *arch = code->step->arch;
    int64_t rise = arch->encoding.word_size;
    struct instruction instruction;
    for (unsigned count = 0; count < LOOK_AHEAD && code_decode(code, address, &instruction) &&
                             follow_sp(arch, &instruction, &rise);
         count++) {
        if (instruction.flow == FLOW_RETURN || instruction.flow == FLOW_TAIL_CALL) {
            return (rise + arch->encoding.word_size) % CALL_ALIGNMENT == 0;
        }
        if (instruction.flow > FLOW_JUMP) {
            return false;
        }
        int popped = instruction.flow == FLOW_CALL ? popped_by(code, instruction.target) : 0;
        if (popped == POPPED_UNKNOWN) {
            return rise % CALL_ALIGNMENT == 0;
        }
        rise += popped;
        address = straight_on(&instruction);
    }
    return false;
}

unsigned calls_bytes_popped(struct code *code, uint64_t address, uint64_t callee, struct value sp)
{
    const struct arch *arch = code->step->arch;
    int popped = code->set->callee_may_pop ? popped_by(code, callee) : 0;
    if (popped != POPPED_UNKNOWN) {
        return (unsigned)popped;
    }
    return calls_sp_is_aligned(arch, sp) && expects_word_popped(code, address)
               ? arch->encoding.word_size
               : 0;
}

int64_t calls_bytes_pushed(struct code *code, uint64_t address)
{
    const struct arch *arch = code->step->arch;
    struct sweep sweep = sweep_before(code, address, arch->link == REGISTER_NONE ? LOOK_BEHIND : 0);
    struct instruction instruction;
    int64_t rise = 0;
    while (sweep_next(&sweep, &instruction) && sweep.next < address) {
        if (!follow_sp(arch, &instruction, &rise) || instruction.flow >= FLOW_JUMP || rise > 0 ||
            (instruction.flow == FLOW_CALL && !calls_has_arguments(arch, -rise))) {
            rise = 0;
        }
    }
    return -rise;
}

bool calls_leave_arguments(struct code *code, uint64_t address)
{
    const struct arch *arch = code->step->arch;
    struct instruction instruction;
    int64_t rise = 0;
    bool pushed_more = false;
    for (unsigned count = 0; count < LOOK_AHEAD && code_decode(code, address, &instruction) &&
                             follow_sp(arch, &instruction, &rise) && rise <= 0;
         count++) {
        /* A compiler may put off removing them, but only to a later call's, and never past a label.
         */
        if (instruction.flow >= FLOW_JUMP || instruction.flow == FLOW_PADDING ||
            (pushed_more && rise == 0)) {
            return true;
        }
        pushed_more |= rise < 0;
        address = instruction_end(&instruction);
    }
    return false;
}
