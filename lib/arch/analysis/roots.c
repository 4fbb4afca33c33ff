#include "arch/analysis/roots.h"

#include "arch/analysis/state.h"

/* In bytes and instructions: both routines are short. */
enum { LOOK_BEHIND = 96, CLONE_TO_CALL = 12, CALL_TO_EXIT = 6 };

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

/*
 * _start clears the frame pointer and also gives up sp or the link register, so it has no way back.
 * clone makes a system call, calls through a pointer, and ends the thread.
 */
bool roots_include_frame(struct code *code)
{
    const struct arch *arch = code->step->arch;
    uint64_t pc = registers_get(code->step->callee, arch->pc);
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct state state;
    struct instruction instruction;
    bool no_way_back = false;
    bool in_clone = false;
    unsigned since_syscall = CLONE_TO_CALL;

    state_init_entry(&state);
    for (struct sweep sweep = sweep_before(code, pc, LOOK_BEHIND);
         sweep_next(&sweep, &instruction);) {
        since_syscall = instruction.flow == FLOW_SYSCALL ? 0 : since_syscall + 1;
        if (instruction.flow == FLOW_CALL && !instruction.target && since_syscall < CLONE_TO_CALL) {
            in_clone = leads_straight_to_exit(code, sweep.next, &arena);
        }
        state_apply(&state, &instruction, code, &arena);
        no_way_back |= is_zero(&state, arch->fp) &&
                       (rounds_sp_down(&instruction, arch) || is_zero(&state, arch->link));
        /* What follows _start's call is another function. */
        if (instruction_ends_block(&instruction) ||
            (instruction.flow == FLOW_CALL && (sweep.next != pc || code->step->interrupted))) {
            no_way_back = false;
            state_init_entry(&state);
        }
        in_clone &= !instruction_ends_block(&instruction) && instruction.flow != FLOW_SYSCALL;
    }
    return no_way_back || in_clone;
}
