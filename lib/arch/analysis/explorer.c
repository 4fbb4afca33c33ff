#include "arch/analysis/explorer.h"

enum { EXPLORER_BUDGET = 16 * KIB, FAR_JUMP = 4 * KIB };

void explorer_init(struct explorer *explorer, struct code *code, struct path start)
{
    *explorer = (struct explorer){.code = code, .budget = EXPLORER_BUDGET};
    explorer_add(explorer, &start);
}

void explorer_deinit(struct explorer *explorer)
{
    VECTOR_DEINIT(&explorer->branches);
    VECTOR_DEINIT(&explorer->after_calls);
    VECTOR_DEINIT(&explorer->unlikely);
    map_deinit(&explorer->visited);
    arena_deinit(&explorer->arena);
}

void explorer_add(struct explorer *explorer, const struct path *path)
{
    VECTOR_PUSH(&explorer->branches, arena_copy(&explorer->arena, path, sizeof(*path)));
}

static void enqueue(struct explorer *explorer, const struct path *path)
{
    struct path_queue *queue = path->calls.unlikely ? &explorer->unlikely : &explorer->after_calls;
    VECTOR_PUSH(queue, arena_copy(&explorer->arena, path, sizeof(*path)));
}

static int64_t bytes_pushed(const struct path *path, const struct arch *arch)
{
    struct value sp = path->state.registers[arch->sp];
    return sp.origin == path->body_sp.origin && sp.origin != ORIGIN_UNKNOWN
               ? sign_extend(path->body_sp.number - sp.number, arch->encoding.word_size * 8U)
               : 0;
}

/* Supposes that the call before the path's address returned. `callee` is zero when unknown. */
static void return_from(struct path *path, struct code *code, uint64_t callee)
{
    const struct arch *arch = code->step->arch;
    struct value *sp = &path->state.registers[arch->sp];
    path->calls.callees[path->calls.count++ % CROSSED_LIMIT] = callee;
    path->calls.since_jump++;
    path->returned_to = path->address;
    if (calls_has_arguments(arch, bytes_pushed(path, arch))) {
        path->calls.unlikely |= calls_leave_arguments(code, path->address);
    } else {
        path->body_sp = *sp;
    }
    if (sp->origin == ORIGIN_CONSTANT) {
        path->highest_call_sp = max_u64(path->highest_call_sp, sp->number);
    }
    if (sp->origin != ORIGIN_UNKNOWN) {
        sp->number =
            wrap_to_word(arch, sp->number + calls_bytes_popped(code, path->address, callee, *sp));
    }
}

struct path path_from_entry(uint64_t address)
{
    struct path path = {.address = address};
    state_init_entry(&path.state);
    path.body_sp = VALUE_UNKNOWN;
    return path;
}

struct path path_from_pc(struct code *code)
{
    const struct step *step = code->step;
    struct path path = {.address = code_pc(code)};
    state_init_known(&path.state, step->callee);
    path.body_sp = path.state.registers[step->arch->sp];
    if (!step->interrupted) {
        path.body_sp.number += (uint64_t)calls_bytes_pushed(code, path.address);
        state_apply(&path.state, &(struct instruction){.flow = FLOW_CALL}, code, NULL);
        return_from(&path, code,
                    code->set->callee_may_pop ? code_callee_before(code, path.address) : 0);
    }
    return path;
}

/*
 * The cold parts of functions lie end to end, ahead of all other code, and most end in a call that
 * never returns. So a far jump forward after a call, with the frame still up, may be another
 * function's way back.
 */
static bool may_lead_astray(const struct explorer *explorer, uint64_t target)
{
    const struct path *path = &explorer->path;
    struct value sp = path->state.registers[explorer->code->step->arch->sp];
    return !explorer->code->step->function_end && sp.origin == ORIGIN_CONSTANT &&
           sp.number <= path->highest_call_sp && target > path->address + FAR_JUMP;
}

static void branch_to(struct explorer *explorer, uint64_t target)
{
    struct path branch = explorer->path;
    branch.address = target;
    branch.calls.since_jump = 0;
    if (may_lead_astray(explorer, target)) {
        branch.calls.unlikely = true;
        enqueue(explorer, &branch);
    } else {
        explorer_add(explorer, &branch);
    }
}

static uint64_t written_by(const struct instruction *instruction)
{
    uint64_t slots = instruction->clobbered;
    for (unsigned index = 0; index < instruction->effect_count; index++) {
        const struct effect *effect = &instruction->effects[index];
        slots |= effect->operation == OPERATION_STORE ? 0 : REGISTER_BIT(effect->subject);
    }
    return slots;
}

/* Keeps up the signs by which to tell that a call did not return. */
static void watch_for_signs(struct path *path, const struct instruction *instruction,
                            const struct step *step)
{
    const struct arch *arch = step->arch;
    path->in_use =
        (path->in_use | instruction->used) & arch->callee_saved & ~written_by(instruction);
    /* With the function's bounds known, even a call that never returns leads to the same frame. */
    path->calls.unlikely |=
        instruction->is_landing && instruction->address == path->returned_to && !step->function_end;
    if (instruction->conditional || bytes_pushed(path, arch) < 0) {
        path->body_sp = path->state.registers[arch->sp];
    }
}

/* Runs the current instruction. False if the path ends there, or must wait its turn. */
static bool advance(struct explorer *explorer)
{
    const struct instruction *instruction = &explorer->instruction;
    struct path *path = &explorer->path;
    struct code *code = explorer->code;
    state_apply(&path->state, instruction, code, &explorer->arena);
    watch_for_signs(path, instruction, code->step);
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
        return_from(path, code, instruction->target);
        enqueue(explorer, path);
        return false;
    }
    return true;
}

static bool take_from(struct path_queue *queue, struct path *path)
{
    if (queue->taken == queue->count) {
        return false;
    }
    *path = *queue->items[queue->taken++];
    return true;
}

static bool take_waiting_path(struct explorer *explorer)
{
    if (explorer->branches.count > 0) {
        explorer->path = *explorer->branches.items[--explorer->branches.count];
        return true;
    }
    return take_from(&explorer->after_calls, &explorer->path) ||
           take_from(&explorer->unlikely, &explorer->path);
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
