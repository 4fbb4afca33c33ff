#include "arch/analysis/explorer.h"

enum { EXPLORER_BUDGET = 16 * KIB };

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

static void branch_to(struct explorer *explorer, uint64_t target)
{
    struct path branch = explorer->path;
    branch.address = target;
    branch.calls.since_jump = 0;
    if (path_may_stray(&explorer->path, explorer->code->step, target)) {
        branch.calls.unlikely = true;
        enqueue(explorer, &branch);
    } else {
        explorer_add(explorer, &branch);
    }
}

/* Runs the current instruction. False if the path ends there, or is queued for later. */
static bool advance(struct explorer *explorer)
{
    const struct instruction *instruction = &explorer->instruction;
    struct path *path = &explorer->path;
    struct code *code = explorer->code;
    path_apply(path, instruction, code, &explorer->arena);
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
