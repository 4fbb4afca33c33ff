#include "arch/analysis/candidate.h"

#include "arch/analysis/calls.h"

enum { BLOCK_SIZE_LIMIT = 2 * KIB };

static void set_if_resolved(struct code *code, struct candidate *candidate, unsigned slot,
                            struct value value)
{
    uint64_t number;
    if (value_resolve(code, value, &number)) {
        registers_set(&candidate->caller, slot, number);
        candidate->sources[slot] = value;
    }
}

/* Sets pc and sp; false unless they are known and the frame has a possible size. */
static bool finish(struct code *code, struct candidate *candidate, struct value return_address,
                   uint64_t entry_sp)
{
    const struct step *step = code->step;
    const struct arch *arch = step->arch;
    uint64_t pc;
    /* A call overwrites the link register, so whoever makes one needs a frame to keep it in. */
    bool needs_frame = arch->link != REGISTER_NONE && !step->interrupted;
    if (entry_sp < registers_get(step->callee, arch->sp) + needs_frame ||
        entry_sp % arch->encoding.word_size != 0 || !value_resolve(code, return_address, &pc)) {
        return false;
    }
    pc = step_strip(step, pc);
    candidate->from_live_link = arch->link != REGISTER_NONE && step->interrupted &&
                                return_address.origin == ORIGIN_CONSTANT;
    candidate->sources[arch->pc] = return_address;
    registers_set(&candidate->caller, arch->pc, pc);
    registers_set(&candidate->caller, arch->sp, entry_sp + arch_return_address_size(arch));
    return true;
}

static uint64_t slots_to_restore(const struct arch *arch)
{
    return arch->callee_saved & ~REGISTER_BIT(arch->sp);
}

bool candidate_at_exit(struct code *code, const struct path *path, struct candidate *candidate)
{
    const struct arch *arch = code->step->arch;
    const struct state *state = &path->state;
    struct value sp = state->registers[arch->sp];
    *candidate = (struct candidate){.calls = path->calls};
    if (sp.origin != ORIGIN_CONSTANT || sp.number < path->highest_call_sp) {
        return false;
    }
    struct value address =
        arch->link == REGISTER_NONE ? state_load(state, sp) : state->registers[arch->link];
    if (!finish(code, candidate, address, sp.number)) {
        return false;
    }
    for (uint64_t slots = slots_to_restore(arch); slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctzll(slots);
        set_if_resolved(code, candidate, slot, state->registers[slot]);
    }
    return true;
}

/* A state in terms of the entry's registers, and the numbers that its two origins stand for. */
struct solution {
    struct code *code;
    const struct state *state;
    struct value entry_sp, aligned_sp;
};

static struct value evaluate(const struct solution *solution, struct value value)
{
    const struct arch *arch = solution->code->step->arch;
    struct value base = value.origin == arch->sp         ? solution->entry_sp
                        : value.origin == ORIGIN_ALIGNED ? solution->aligned_sp
                                                         : VALUE_UNKNOWN;
    return base.origin == ORIGIN_CONSTANT
               ? (struct value){wrap_to_word(arch, base.number + value.number), ORIGIN_CONSTANT}
               : VALUE_UNKNOWN;
}

/* Derives an origin's address from a value's real number, unless it is known already. */
static void learn(struct solution *solution, struct value value, uint64_t number)
{
    const struct arch *arch = solution->code->step->arch;
    struct value *base = value.origin == arch->sp         ? &solution->entry_sp
                         : value.origin == ORIGIN_ALIGNED ? &solution->aligned_sp
                                                          : NULL;
    if (base && base->origin == ORIGIN_UNKNOWN) {
        *base = (struct value){wrap_to_word(arch, number - value.number), ORIGIN_CONSTANT};
    }
}

static void learn_from_register(struct solution *solution, unsigned slot)
{
    const struct registers *callee = solution->code->step->callee;
    if (registers_has(callee, slot)) {
        learn(solution, solution->state->registers[slot], callee->values[slot]);
    }
}

/* While a loop probes a large frame page by page, a scratch register holds its far end. */
static unsigned probe_limit_register(const struct step *step, const struct state *state)
{
    const struct arch *arch = step->arch;
    struct value sp = state->registers[arch->sp];
    uint64_t highest = sp.origin == arch->sp ? sp.number : 0;
    for (unsigned slot = 0; slot < arch->register_count && step->interrupted; slot++) {
        struct value value = state->registers[slot];
        if (value.origin == arch->sp && !(arch->callee_saved & REGISTER_BIT(slot)) &&
            sign_extend(value.number - highest, arch->encoding.word_size * 8U) <=
                -MEMORY_PAGE_SIZE) {
            return slot;
        }
    }
    return REGISTER_NONE;
}

static struct solution solve(struct code *code, const struct state *state)
{
    const struct step *step = code->step;
    struct solution solution = {code, state, VALUE_UNKNOWN, VALUE_UNKNOWN};
    learn_from_register(&solution, step->arch->sp);
    learn_from_register(&solution, step->arch->fp);
    learn_from_register(&solution, probe_limit_register(step, state));
    /* A function that realigns the stack before it builds its frame keeps the old sp in there. */
    for (const struct store *store = state->stores;
         store && solution.entry_sp.origin == ORIGIN_UNKNOWN; store = store->earlier) {
        struct value address = evaluate(&solution, store->address);
        uint64_t number;
        if (store->value.origin == step->arch->sp && address.origin == ORIGIN_CONSTANT &&
            memory_read_word(step->memory, address.number, &number)) {
            learn(&solution, store->value, number);
        }
    }
    return solution;
}

static const struct store *first_save(const struct state *state, unsigned slot)
{
    const struct store *first = NULL;
    for (const struct store *store = state->stores; store; store = store->earlier) {
        if (store->address.origin != ORIGIN_CONSTANT &&
            value_equal(store->value, (struct value){0, (uint8_t)slot})) {
            first = store;
        }
    }
    return first;
}

/* A saved copy is right on every path, a register only on the one taken: the copy comes first. */
static struct value value_on_entry(const struct solution *solution, unsigned slot)
{
    const struct step *step = solution->code->step;
    const struct store *save = first_save(solution->state, slot);
    struct value address = save ? evaluate(solution, save->address) : VALUE_UNKNOWN;
    struct value copy = address.origin == ORIGIN_CONSTANT
                            ? (struct value){address.number, ORIGIN_MEMORY}
                            : VALUE_UNKNOWN;
    if (copy.origin == ORIGIN_MEMORY &&
        address.number >= registers_get(step->callee, step->arch->sp)) {
        return copy;
    }
    for (unsigned tried = 0; tried < step->arch->register_count; tried++) {
        unsigned holder = (slot + tried) % step->arch->register_count;
        if (registers_has(step->callee, holder) &&
            value_equal(solution->state->registers[holder], (struct value){0, (uint8_t)slot})) {
            return (struct value){step->callee->values[holder], ORIGIN_CONSTANT};
        }
    }
    return copy;
}

static bool candidate_at_pc(struct code *code, const struct path *path, struct candidate *candidate)
{
    const struct arch *arch = code->step->arch;
    struct solution solution = solve(code, &path->state);
    *candidate = (struct candidate){.calls = path->calls};
    if (solution.entry_sp.origin != ORIGIN_CONSTANT) {
        return false;
    }
    struct value address = arch->link == REGISTER_NONE
                               ? (struct value){solution.entry_sp.number, ORIGIN_MEMORY}
                               : value_on_entry(&solution, arch->link);
    if (!finish(code, candidate, address, solution.entry_sp.number)) {
        return false;
    }
    for (uint64_t slots = slots_to_restore(arch); slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctzll(slots);
        set_if_resolved(code, candidate, slot, value_on_entry(&solution, slot));
    }
    return true;
}

/* Except in a stack probe, only a function with a frame pointer reaches pc with two frame sizes. */
static bool sp_may_depend_on_path(struct code *code, const struct state *state)
{
    const struct step *step = code->step;
    struct value sp = state->registers[step->arch->sp];
    struct value fp = state->registers[step->arch->fp];
    if (probe_limit_register(step, state) != REGISTER_NONE) {
        return true;
    }
    if (sp.origin == ORIGIN_UNKNOWN || fp.origin != sp.origin) {
        return false;
    }
    uint64_t distance =
        registers_get(step->callee, step->arch->fp) - registers_get(step->callee, step->arch->sp);
    return !registers_has(step->callee, step->arch->fp) ||
           wrap_to_word(step->arch, distance - (fp.number - sp.number)) != 0;
}

static bool is_at_pc(const struct explorer *explorer)
{
    const struct step *step = explorer->code->step;
    const struct instruction *instruction = &explorer->instruction;
    uint64_t pc = code_pc(explorer->code);
    return step->interrupted
               ? instruction->address == pc
               : instruction_is_call(instruction) && instruction_end(instruction) == pc;
}

/* With known bounds, a jump out of them that leaves no frame behind is a tail call. */
static bool has_left_function(const struct explorer *explorer, uint64_t entry)
{
    const struct step *step = explorer->code->step;
    uint64_t address = explorer->path.address;
    return entry == step->function_start && step->function_end &&
           (address < entry || address >= step->function_end) &&
           value_equal(explorer->path.state.registers[step->arch->sp],
                       (struct value){0, step->arch->sp});
}

/* No function computes with what its caller left in a callee-saved register, or calls unaligned. */
static bool breaks_convention(const struct explorer *explorer)
{
    const struct arch *arch = explorer->code->step->arch;
    const struct instruction *instruction = &explorer->instruction;
    const struct value *registers = explorer->path.state.registers;
    for (uint64_t slots = instruction->used & arch->callee_saved; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        if (registers[slot].origin == slot) {
            return true;
        }
    }
    return instruction->flow == FLOW_CALL && !calls_sp_is_aligned(arch, registers[arch->sp]);
}

/* Leaves the last state that it saw at pc in `found`, whose address stays zero if there is none. */
static void explore_to_pc(struct explorer *explorer, struct entry entry, struct path *found,
                          struct path *at_switch)
{
    while (explorer_next(explorer)) {
        if (has_left_function(explorer, entry.address) ||
            (entry.guessed && breaks_convention(explorer))) {
            explorer_abandon_path(explorer);
        } else if (is_at_pc(explorer)) {
            *found = explorer->path;
            if (!explorer->code->step->interrupted) {
                state_apply(&found->state, &explorer->instruction, explorer->code,
                            &explorer->arena);
            }
            if (!explorer->widens) {
                return;
            }
        } else if (explorer->instruction.flow == FLOW_COMPUTED_JUMP &&
                   (!at_switch->address ||
                    explorer->path.state.store_count > at_switch->state.store_count)) {
            *at_switch = explorer->path;
        }
    }
}

/* Without a function's bounds, pc is known to be in a case of its switch only if it loops back. */
static bool is_case_of(struct code *code, struct entry entry, uint64_t jump)
{
    if (entry.address == code->step->function_start) {
        return true;
    }
    CLEANUP(explorer_deinit) struct explorer explorer;
    explorer_init(&explorer, code, path_from_pc(code));
    while (explorer_next(&explorer) && !explorer.path.calls.unlikely) {
        if (explorer.path.address == jump) {
            return true;
        }
    }
    return false;
}

static enum reach find_path(struct explorer *explorer, struct entry entry, struct path *found)
{
    struct path at_switch = {0};
    found->address = 0;
    explore_to_pc(explorer, entry, found, &at_switch);
    /* Code that only a jump table leads to starts with the frame that the switch has. */
    uint64_t blocks[BLOCK_LIMIT];
    if (!found->address && at_switch.address &&
        is_case_of(explorer->code, entry, at_switch.address) &&
        code_blocks_before(explorer->code,
                           min_u64(code_pc(explorer->code) - entry.address, BLOCK_SIZE_LIMIT),
                           false, blocks) > 0) {
        at_switch.address = blocks[0];
        explorer_add(explorer, &at_switch);
        explore_to_pc(explorer, entry, found, &at_switch);
    }
    if (explorer->widens && (explorer->budget == 0 || explorer->code->budget == 0)) {
        return REACH_UNKNOWN;
    }
    /* A path past a likely noreturn call is accepted only if no other can exist. */
    if (found->address && !(found->calls.unlikely && (explorer->incomplete || entry.guessed))) {
        return REACH_FOUND;
    }
    return explorer->incomplete ? REACH_UNKNOWN : REACH_NEVER;
}

enum reach candidate_from_entry(struct code *code, struct entry entry, struct candidate *candidate)
{
    struct path found;
    for (bool widens = false;; widens = true) {
        CLEANUP(explorer_deinit) struct explorer explorer;
        explorer_init(&explorer, code, path_from_entry(entry.address));
        explorer.follows_tail_calls = entry.address != code->step->function_start;
        explorer.widens = widens;
        enum reach reach = find_path(&explorer, entry, &found);
        if (reach != REACH_FOUND) {
            return reach;
        }
        if (widens || !sp_may_depend_on_path(code, &found.state)) {
            return candidate_at_pc(code, &found, candidate) ? REACH_FOUND : REACH_UNKNOWN;
        }
    }
}
