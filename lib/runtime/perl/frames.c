#include "runtime/native.h"
#include "runtime/perl/perl.h"

/* cop.h, 5.20 to 5.44 */
enum {
    CONTEXT_TYPE_MASK = 0xf,
    CONTEXT_SORT_BLOCK = 0,
    SUB_IS_REPEATED = 0x80,
    EVAL_IS_TRY = 0x80
};
enum { JUMP_LIMIT = 64 * 1024, JUMP_PREVIOUS = 0 };

struct perl_walk {
    const struct perl *perl;
    struct memory *memory;
    struct runs *runs;
    struct perl_position position; /* within the next frame */
    size_t contexts, frames;
    bool ended_run; /* the previous context was a sub that C called */
};

static bool add_frame(struct perl_walk *walk, const char *name, size_t run)
{
    const char *file =
        perl_file_name(walk->perl, walk->position.statement, walk->runs->description->arena);
    if (!name || !walk->position.statement) {
        return false;
    }
    struct managed_frame *frame = runs_add(walk->runs, run, KIND_PERL);
    frame->site.function = name;
    frame->site.file = file;
    frame->site.line = perl_line_at(walk->perl, walk->position);
    walk->frames++;
    return true;
}

/*
 * A context is counted before it is filled in, and after it is undone. The sub's own count of calls
 * tells. The current statement follows later, both on the way in and on the way out.
 */
static bool sub_is_running(const struct perl_walk *walk, uint64_t context)
{
    const struct perl_layout *layout = &walk->perl->layout;
    uint64_t sub = peek_word(walk->memory, context + layout->context.sub);
    uint64_t body = peek_word(walk->memory, sub + layout->value.body);
    uint64_t call = peek_word(walk->memory, context + layout->context.statement);
    bool is_counted = peek_unsigned(walk->memory, body + layout->sub.depth, 4) ==
                      peek_unsigned(walk->memory, context + layout->context.old_depth, 4) + 1;
    if (perl_is_outside(walk->perl, walk->position.statement, sub)) {
        return is_counted && call != walk->position.statement;
    }
    return is_counted || perl_is_outside(walk->perl, call, sub);
}

static bool add_call(struct perl_walk *walk, uint64_t context, uint64_t type, size_t run)
{
    if (type == walk->perl->layout.context_type.eval) {
        return add_frame(walk, "(eval)", run);
    }
    uint64_t sub = peek_word(walk->memory, context + walk->perl->layout.context.sub);
    struct description *description = walk->runs->description;
    if (!add_frame(walk, perl_sub_name(walk->perl, sub, description->arena), run)) {
        return false;
    }
    /* While `die` pops contexts, the current statement is still the one that died. */
    if (walk->frames == 1 && perl_is_outside(walk->perl, walk->position.statement, sub)) {
        VECTOR_LAST(&description->frames)->site.file = NULL;
        VECTOR_LAST(&description->frames)->site.line = 0;
    }
    return true;
}

static bool add_context(struct perl_walk *walk, uint64_t context)
{
    const struct perl_layout *layout = &walk->perl->layout;
    struct probe probe = {.memory = walk->memory};
    uint64_t flags = probe_unsigned(&probe, context + layout->context.type, 1);
    uint64_t type = flags & CONTEXT_TYPE_MASK;
    bool is_sub = type == layout->context_type.sub;
    bool is_eval = type == layout->context_type.eval;
    bool is_call = is_sub || is_eval || type == layout->context_type.format;
    bool is_innermost = walk->contexts++ == 0;
    if (probe.failed || walk->contexts > STACK_FRAME_LIMIT) {
        return false;
    }
    if (is_sub && ((flags & SUB_IS_REPEATED) || (is_innermost && !sub_is_running(walk, context)))) {
        return true;
    }
    uint64_t return_op = is_call ? probe_word(&probe, context + layout->context.return_op) : 0;
    bool starts_run =
        is_call ? !return_op : type == CONTEXT_SORT_BLOCK || type == layout->context_type.defer;
    /* One call from C can push both an eval and a sub. A block's last call returns to no op. */
    bool shares_run = starts_run && walk->ended_run && !is_sub;
    if (is_call && !(is_eval && (flags & EVAL_IS_TRY))) {
        if (!add_call(walk, context, type, walk->runs->ended - shares_run)) {
            return false;
        }
        walk->position = (struct perl_position){
            probe_word(&probe, context + layout->context.statement), return_op, true};
    }
    walk->runs->ended += starts_run && !shares_run;
    walk->ended_run = starts_run && is_sub;
    return !probe.failed;
}

static bool add_stack(struct perl_walk *walk, uint64_t stack)
{
    const struct perl_layout *layout = &walk->perl->layout;
    struct probe probe = {.memory = walk->memory};
    uint64_t contexts = probe_word(&probe, stack + layout->stack.contexts);
    int32_t top = probe_i32(&probe, stack + layout->stack.top);
    bool whole = top <= probe_i32(&probe, stack + layout->stack.capacity) && !probe.failed;
    walk->ended_run = false;
    for (int32_t i = top; whole && i >= 0; i--) {
        whole = add_context(walk, contexts + (uint64_t)i * layout->context.size);
    }
    return whole;
}

static bool is_starter(const struct perl *perl, const struct frame *frame)
{
    for (size_t i = 0; i < COUNT_OF(perl->starters); i++) {
        if (interpreter_loop_runs_in(&perl->starters[i], frame)) {
            return true;
        }
    }
    return false;
}

/*
 * An eval in a sub that C called starts the loop anew, from the unexported docatch, to finish the
 * same run. Such a call is known by the jump buffer in its caller's frame.
 */
static void drop_repeated_calls(const struct perl *perl, uint64_t interpreter, struct runs *runs)
{
    struct memory *memory = perl->target->memory;
    const struct stack *stack = runs->stack;
    uint64_t jump = peek_word(memory, interpreter + perl->layout.interpreter.jump);
    size_t kept = 0;
    unsigned steps = 0;
    for (size_t i = 0; i < runs->hosts.count; i++) {
        size_t host = runs->hosts.items[i];
        bool is_repeated = false;
        if (host + 2 < stack->count) {
            const struct frame *caller = &stack->frames[host + 1];
            while (jump && jump < caller->sp && steps++ < JUMP_LIMIT) {
                jump = peek_word(memory, jump + JUMP_PREVIOUS);
            }
            is_repeated = jump >= caller[0].sp && jump < caller[1].sp &&
                          !is_starter(perl, caller) && i + 1 < runs->hosts.count;
        }
        runs->hosts.items[kept] = host;
        kept += !is_repeated;
    }
    runs->hosts.count = kept;
}

/* The main program has no context, and is not the root of a thread, or of a BEGIN or END block. */
static bool runs_main_program(const struct perl *perl, const struct runs *runs)
{
    size_t outermost = *VECTOR_LAST(&runs->hosts);
    for (size_t i = outermost; i <= outermost + 1 && i < runs->stack->count; i++) {
        if (interpreter_loop_runs_in(&perl->starters[STARTER_RUN], &runs->stack->frames[i])) {
            return true;
        }
    }
    return false;
}

bool perl_frames_describe(const struct perl *perl, uint64_t interpreter, struct runs *runs)
{
    const struct perl_layout *layout = &perl->layout;
    struct probe probe = {.memory = perl->target->memory};
    struct perl_walk walk = {perl, probe.memory, .runs = runs};
    walk.position.statement = probe_word(&probe, interpreter + layout->interpreter.statement);
    walk.position.op = probe_word(&probe, interpreter + layout->interpreter.op);
    drop_repeated_calls(perl, interpreter, runs);
    struct cycle_guard guard = {0};
    uint64_t stack = probe_word(&probe, interpreter + layout->interpreter.stack);
    while (stack && guard.steps < STACK_FRAME_LIMIT && !cycle_guard_trips(&guard, stack) &&
           add_stack(&walk, stack)) {
        stack = probe_word(&probe, stack + layout->stack.previous);
    }
    runs->is_cut = stack || probe.failed;
    if (!runs->is_cut && runs_main_program(perl, runs)) {
        runs->is_cut = !add_frame(&walk, "(main)", runs->ended);
        runs->ended++;
    }
    return runs_place(runs, perl->module) && !runs->is_cut;
}
