#include "runtime/interpreter_runs.h"

#include "base/text.h"
#include "runtime/native.h"

struct runs runs_begin(const struct stack *stack, struct description *description,
                       const struct interpreter_loop *loop, uint64_t also)
{
    struct runs runs = {stack, description, .first_frame = description->frames.count};
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        if (interpreter_loop_runs_in(loop, frame) || (also && frame->detail == also)) {
            VECTOR_PUSH(&runs.hosts, i);
        }
    }
    return runs;
}

void runs_deinit(struct runs *runs)
{
    VECTOR_DEINIT(&runs->hosts);
}

struct managed_frame *runs_add(struct runs *runs, size_t run, const char *kind)
{
    struct managed_frame *frame = description_add(runs->description, run, kind);
    frame->flags = MANAGED_HOSTED;
    return frame;
}

static size_t outermost_frame_in(const struct stack *stack, const struct module *module)
{
    for (size_t i = stack->count; i > 0; i--) {
        uint64_t address = frame_lookup_address(&stack->frames[i - 1]);
        if (address >= module->start && address < module->end) {
            return i - 1;
        }
    }
    return stack->count;
}

bool runs_place(struct runs *runs, const struct module *module)
{
    const struct stack *stack = runs->stack;
    size_t calls = runs->hosts.count;
    /*
     * A frame is marked just before the loop is called, and popped just before it returns. So the
     * innermost run or call may lack its partner, and a whole stack is paired from its root.
     */
    bool is_whole = !runs->is_cut && text_equal(stack->end, END_COMPLETE);
    size_t spare_calls = is_whole && calls > runs->ended ? calls - runs->ended : 0;
    size_t spare_runs = is_whole && runs->ended > calls ? runs->ended - calls : 0;
    size_t root = is_whole              ? outermost_frame_in(stack, module)
                  : runs->ended < calls ? runs->hosts.items[runs->ended]
                                        : stack->count;
    for (size_t i = runs->first_frame; i < runs->description->frames.count; i++) {
        size_t *place = &runs->description->frames.items[i].physical;
        size_t run = *place;
        size_t call = run + spare_calls - spare_runs;
        *place = run == RUN_ELSEWHERE ? stack->count
                 : run >= runs->ended ? root
                 : run < spare_runs   ? 0
                 : call < calls       ? runs->hosts.items[call]
                                      : stack->count;
    }
    return spare_calls <= 1 && spare_runs <= 1;
}

uint64_t interpreter_variable(struct target *target, const struct module *module, const char *name)
{
    const struct module *executable = native_executable(target->snapshot);
    uint64_t copy = executable ? target_exported_symbol(target, executable, name) : 0;
    return copy ? copy : target_exported_symbol(target, module, name);
}

bool interpreter_requires_x86_64(const struct target *target, struct error *error)
{
    return (strcmp(target->arch->name, "x86_64") == 0 &&
            text_equal(target->snapshot->os, "linux")) ||
           error_set(error, "only builds for x86-64 Linux are supported");
}
