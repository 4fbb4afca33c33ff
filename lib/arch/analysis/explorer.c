#include "arch/analysis/explorer.h"

enum { EXPLORER_BUDGET = 16 * KIB, POP_SEARCH_LIMIT = 256 };

void explorer_init(struct explorer *explorer, struct code *code, const struct path *start)
{
    *explorer = (struct explorer){.code = code, .budget = EXPLORER_BUDGET};
    explorer_add(explorer, start);
}

void explorer_deinit(struct explorer *explorer)
{
    VECTOR_DEINIT(&explorer->branches);
    VECTOR_DEINIT(&explorer->after_calls);
    map_deinit(&explorer->visited);
    arena_deinit(&explorer->arena);
}

void explorer_add(struct explorer *explorer, const struct path *path)
{
    VECTOR_PUSH(&explorer->branches, arena_copy(&explorer->arena, path, sizeof(*path)));
}

/* All of a function's returns remove the same arguments, so the first in address order will do. */
static unsigned bytes_popped_by(struct code *code, uint64_t function)
{
    struct instruction instruction;
    uint64_t address = function;
    for (unsigned count = 0; count < POP_SEARCH_LIMIT; count++) {
        if (!code_decode(code, address, &instruction)) {
            break;
        }
        if (instruction.flow == FLOW_JUMP && !instruction.conditional) {
            address = instruction.target;
        } else if (instruction_ends_block(&instruction)) {
            return instruction.popped;
        } else {
            address = instruction_end(&instruction);
        }
    }
    return 0;
}

void path_return_from(struct path *path, struct code *code, uint64_t callee)
{
    const struct arch *arch = code->step->arch;
    struct value *sp = &path->state.registers[arch->sp];
    path->calls.callees[path->calls.count++ % CROSSED_LIMIT] = callee;
    path->calls.since_jump++;
    if (sp->origin == ORIGIN_CONSTANT) {
        path->highest_call_sp = max_u64(path->highest_call_sp, sp->number);
    }
    if (code->set->callee_may_pop && callee && sp->origin != ORIGIN_UNKNOWN) {
        sp->number = wrap_to_word(arch, sp->number + bytes_popped_by(code, callee));
    }
}

static void branch_to(struct explorer *explorer, uint64_t target)
{
    explorer_add(explorer, &explorer->path);
    struct path *branch = *VECTOR_LAST(&explorer->branches);
    branch->address = target;
    branch->calls.since_jump = 0;
}

/* Runs the current instruction. False if the path ends there, or must wait its turn. */
static bool advance(struct explorer *explorer)
{
    const struct instruction *instruction = &explorer->instruction;
    struct path *path = &explorer->path;
    struct code *code = explorer->code;
    state_apply(&path->state, instruction, code, &explorer->arena);
    path->address = instruction_end(instruction);

    if (instruction->flow == FLOW_JUMP) {
        branch_to(explorer, instruction->target);
    } else if (instruction->flow == FLOW_TAIL_CALL && explorer->follows_tail_calls) {
        branch_to(explorer, code_destination(code, instruction));
    } else if (instruction->flow == FLOW_COMPUTED_JUMP) {
        explorer->incomplete = true;
    }
    if (instruction_ends_block(instruction) || path->address == code->step->function_end) {
        return false;
    }
    if (instruction->flow == FLOW_CALL) {
        path_return_from(path, code, instruction->target);
        VECTOR_PUSH(&explorer->after_calls, arena_copy(&explorer->arena, path, sizeof(*path)));
        return false;
    }
    return true;
}

static bool take_waiting_path(struct explorer *explorer)
{
    if (explorer->branches.count > 0) {
        explorer->path = *explorer->branches.items[--explorer->branches.count];
    } else if (explorer->after_calls_done < explorer->after_calls.count) {
        explorer->path = *explorer->after_calls.items[explorer->after_calls_done++];
    } else {
        return false;
    }
    return true;
}

static bool should_visit(struct explorer *explorer)
{
    struct value *sp = &explorer->path.state.registers[explorer->code->step->arch->sp];
    void **slot = map_slot(&explorer->visited, explorer->path.address);
    struct value *earlier = *slot;
    if (!earlier) {
        *slot = arena_copy(&explorer->arena, sp, sizeof(*sp));
        return true;
    }
    if (!explorer->widens || earlier->origin == ORIGIN_UNKNOWN || value_equal(*earlier, *sp)) {
        return false;
    }
    *earlier = *sp = VALUE_UNKNOWN;
    return true;
}

bool explorer_next(struct explorer *explorer)
{
    bool on_path = explorer->on_path && advance(explorer);
    explorer->on_path = false;
    for (; on_path || take_waiting_path(explorer); on_path = false) {
        if (!should_visit(explorer)) {
            continue;
        }
        if (explorer->budget > 0 &&
            code_decode(explorer->code, explorer->path.address, &explorer->instruction)) {
            explorer->budget--;
            explorer->on_path = true;
            return true;
        }
        explorer->incomplete = true;
    }
    return false;
}
