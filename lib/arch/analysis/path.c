#include "arch/analysis/path.h"

#include "arch/analysis/calls.h"

enum { FAR_JUMP = 4 * KIB };

static int64_t bytes_pushed(const struct path *path, const struct arch *arch)
{
    struct value sp = path->state.registers[arch->sp];
    return sp.origin == path->body_sp.origin && sp.origin != ORIGIN_UNKNOWN
               ? sign_extend(path->body_sp.number - sp.number, arch->encoding.word_size * 8U)
               : 0;
}

void path_return_from(struct path *path, struct code *code, uint64_t callee)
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
        path_return_from(&path, code,
                         code->set->callee_may_pop ? code_callee_before(code, path.address) : 0);
    }
    return path;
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

void path_apply(struct path *path, const struct instruction *instruction, const struct code *code,
                struct arena *arena)
{
    const struct arch *arch = code->step->arch;
    state_apply(&path->state, instruction, code, arena);
    path->address = instruction_end(instruction);
    path->in_use =
        (path->in_use | instruction->used) & arch->callee_saved & ~written_by(instruction);
    /* With the function's bounds known, even a call that never returns leads to the same frame. */
    path->calls.unlikely |= instruction->is_landing && instruction->address == path->returned_to &&
                            !code->step->function_end;
    if (instruction->conditional || bytes_pushed(path, arch) < 0) {
        path->body_sp = path->state.registers[arch->sp];
    }
}

bool path_may_stray(const struct path *path, const struct step *step, uint64_t target)
{
    struct value sp = path->state.registers[step->arch->sp];
    return !step->function_end && sp.origin == ORIGIN_CONSTANT &&
           sp.number <= path->highest_call_sp && target > path->address + FAR_JUMP;
}
