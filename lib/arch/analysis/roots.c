#include "arch/analysis/roots.h"

#include "arch/analysis/explorer.h"

/* In bytes and instructions: both routines are short. */
enum { LOOK_BEHIND = 96, CLONE_TO_CALL = 12, CALL_TO_EXIT = 8 };

static bool is_zero(const struct state *state, unsigned slot)
{
    return slot != REGISTER_NONE &&
           value_equal(state->registers[slot], (struct value){0, ORIGIN_CONSTANT});
}

static bool rounds_sp_down(const struct instruction *instruction, const struct arch *arch)
{
    return instruction->effect_count > 0 && instruction->effects[0].operation == OPERATION_AND &&
           instruction->effects[0].subject == arch->sp;
}

static bool leads_straight_to_exit(struct code *code, uint64_t address, struct arena *arena)
{
    struct state state;
    struct instruction instruction;
    state_init_entry(&state);
    for (unsigned count = 0; count < CALL_TO_EXIT && code_decode(code, address, &instruction);
         count++) {
        if (instruction.flow == FLOW_SYSCALL) {
            return value_equal(state.registers[code->set->syscall_number],
                               (struct value){code->set->exit_syscall, ORIGIN_CONSTANT});
        }
        if (instruction.flow > FLOW_SYSCALL) {
            break;
        }
        state_apply(&state, &instruction, code, arena);
        address = instruction_end(&instruction);
    }
    return false;
}

/* clone's child calls the thread's function through a pointer, and then ends the thread. */
static bool runs_thread(struct code *code, const struct instruction *call, struct arena *arena)
{
    return call->flow == FLOW_CALL && !call->target &&
           leads_straight_to_exit(code, instruction_end(call), arena);
}

bool roots_may_be_new_thread(const struct code *code)
{
    const struct step *step = code->step;
    return step->interrupted && registers_has(step->callee, code->set->syscall_result) &&
           step->callee->values[code->set->syscall_result] == 0;
}

/* Until clone has tested its result, only that tells the child from the parent, who returns. */
static bool is_about_to_run_thread(struct code *code)
{
    CLEANUP(explorer_deinit) struct explorer explorer;
    explorer_init(&explorer, code, path_from_entry(code_pc(code)));
    explorer.budget = 2 * CLONE_TO_CALL;
    bool runs = false;
    bool returns = false;
    while (explorer_next(&explorer) && explorer.path.calls.count == 0) {
        runs |= runs_thread(code, &explorer.instruction, &explorer.arena);
        returns |= explorer.instruction.flow == FLOW_RETURN;
        if (explorer.instruction.flow == FLOW_SYSCALL) {
            explorer_abandon_path(&explorer);
        }
    }
    return runs && (!returns || roots_may_be_new_thread(code));
}

/* _start clears the frame pointer, and gives up sp or the link register too. */
static bool leaves_no_way_back(const struct arch *arch, const struct state *state,
                               const struct instruction *instruction)
{
    return is_zero(state, arch->fp) &&
           (rounds_sp_down(instruction, arch) || is_zero(state, arch->link));
}

bool roots_include_frame(struct code *code)
{
    const struct step *step = code->step;
    struct sweep sweep = sweep_before(code, code_pc(code), LOOK_BEHIND);
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct state state;
    struct instruction instruction;
    bool in_start = false;
    bool in_clone = false;
    unsigned since_syscall = CLONE_TO_CALL;

    state_init_entry(&state);
    while (sweep_next(&sweep, &instruction)) {
        state_apply(&state, &instruction, code, &arena);
        since_syscall = instruction.flow == FLOW_SYSCALL ? 0 : since_syscall + 1;
        in_start |= leaves_no_way_back(step->arch, &state, &instruction);
        in_clone |= since_syscall < CLONE_TO_CALL && runs_thread(code, &instruction, &arena);
        in_clone &= !instruction_ends_block(&instruction) && instruction.flow != FLOW_SYSCALL;
        /* What follows _start's call is another function. */
        if (instruction_ends_block(&instruction) ||
            (instruction.flow == FLOW_CALL && (sweep.next != sweep.end || step->interrupted))) {
            in_start = false;
            state_init_entry(&state);
        }
    }
    return in_start || in_clone ||
           (step->interrupted && since_syscall < CLONE_TO_CALL && is_about_to_run_thread(code));
}
