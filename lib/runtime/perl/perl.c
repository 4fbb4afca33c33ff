#include "runtime/perl/perl.h"

#include "runtime/native.h"

#define LOOP_FUNCTION "Perl_runops_standard"

/* cop.h: the types of stacks run from PERLSI_MAIN to PERLSI_MULTICALL or a little beyond. */
enum { STACK_MAIN = 1, STACK_TYPE_LIMIT = 16 };
enum { WORD = 8, SEARCH_SIZE = 16 * KIB };

struct perl_search {
    const struct perl *perl;
    const struct stack *stack;
    size_t host;
};

static bool has_stack(const struct perl *perl, struct memory *memory, uint64_t interpreter)
{
    const struct perl_layout *layout = &perl->layout;
    struct probe probe = {.memory = memory};
    uint64_t stack = probe_word(&probe, interpreter + layout->interpreter.stack);
    int32_t type = probe_i32(&probe, stack + layout->stack.type);
    int32_t top = probe_i32(&probe, stack + layout->stack.top);
    return type >= STACK_MAIN && type < STACK_TYPE_LIMIT && top >= -1 &&
           top <= probe_i32(&probe, stack + layout->stack.capacity) &&
           probe_word(&probe, stack + layout->stack.contexts) != 0;
}

/* A running interpreter has a jump buffer, for `die` and `exit`, on its thread's stack. */
static bool runs_on(const struct perl_search *search, struct memory *memory, uint64_t interpreter)
{
    const struct stack *stack = search->stack;
    uint64_t jump = peek_word(memory, interpreter + search->perl->layout.interpreter.jump);
    return jump >= stack->frames[0].sp && jump < stack->frames[stack->count - 1].sp &&
           has_stack(search->perl, memory, interpreter);
}

/* Each thread has an interpreter. Every function is passed it, so it is saved on the stack. */
static void find_interpreter(struct target *target, UNUSED const struct module *module,
                             void *context, struct buffer *value)
{
    const struct perl_search *search = context;
    struct memory *memory = target->unrecorded;
    uint64_t candidate = peek_word(memory, search->perl->first_interpreter);
    uint64_t start = search->stack->frames[search->host].sp;
    for (uint64_t offset = 0; !runs_on(search, memory, candidate); offset += WORD) {
        if (offset == SEARCH_SIZE) {
            return;
        }
        candidate = peek_word(memory, start + offset);
    }
    fact_append_u64(value, candidate);
}

static bool interpreter_of(struct perl_search search, const struct thread *thread,
                           uint64_t *interpreter)
{
    struct target *target = search.perl->target;
    if (!search.perl->has_threads) {
        *interpreter = 0;
        return runs_on(&search, target->memory, 0);
    }
    *interpreter = fact_read_u64(target_changing_fact_at(
        target, "perl.interpreter", (uint64_t)thread->tid, find_interpreter, &search));
    return *interpreter != 0;
}

static bool read_layout(struct perl *perl, struct error *error)
{
    struct target *target = perl->target;
    if (!interpreter_requires_x86_64(target, error)) {
        return false;
    }
    uint64_t version = target_exported_symbol(target, perl->module, "PL_version");
    if (!perl_layout_init(&perl->layout, (unsigned)peek_unsigned(target->memory, version, 1))) {
        return error_set(error, "only Perl " PERL_VERSIONS " are supported");
    }
    perl->has_threads = target_exported_symbol(target, perl->module, "perl_clone");
    if (perl->has_threads) {
        perl->first_interpreter = interpreter_variable(target, perl->module, "PL_curinterp");
        return true;
    }
    perl->layout.interpreter.op = interpreter_variable(target, perl->module, "PL_op");
    perl->layout.interpreter.statement = interpreter_variable(target, perl->module, "PL_curcop");
    perl->layout.interpreter.stack = interpreter_variable(target, perl->module, "PL_curstackinfo");
    perl->layout.interpreter.jump = interpreter_variable(target, perl->module, "PL_top_env");
    return perl->layout.interpreter.stack ||
           error_set(error, "builds with multiplicity but no threads are not supported");
}

static struct interpreter_loop exported_function(const struct perl *perl, const char *name)
{
    return interpreter_loop_at(perl->target, perl->module,
                               target_exported_symbol(perl->target, perl->module, name));
}

static void *detect(struct target *target, const struct module **module)
{
    *module = native_find_runtime(target, "libperl", LOOP_FUNCTION);
    if (!*module) {
        return NULL;
    }
    struct perl *perl = allocate_zeroed(1, sizeof(*perl));
    perl->target = target;
    perl->module = *module;
    struct error error;
    if (!read_layout(perl, &error)) {
        native_frames_only(target, "Perl", *module, error.message);
        free(perl);
        return NULL;
    }
    perl->loop = exported_function(perl, LOOP_FUNCTION);
    perl->starters[STARTER_RUN] = exported_function(perl, "perl_run");
    perl->starters[STARTER_CALL] = exported_function(perl, "Perl_call_sv");
    perl->starters[STARTER_EVAL] = exported_function(perl, "Perl_eval_sv");
    return perl;
}

static void describe(void *state, const struct thread *thread, struct description *description)
{
    const struct perl *perl = state;
    CLEANUP(runs_deinit) struct runs runs = runs_begin(&thread->stack, description, &perl->loop, 0);
    /* A `die` that an eval catches jumps out of the loop, and perl_run then starts it again. */
    for (size_t i = 0; runs.hosts.count == 0 && i < thread->stack.count; i++) {
        if (interpreter_loop_runs_in(&perl->starters[STARTER_RUN], &thread->stack.frames[i])) {
            VECTOR_PUSH(&runs.hosts, i);
        }
    }
    if (runs.hosts.count == 0) {
        return;
    }
    struct perl_search search = {perl, &thread->stack, runs.hosts.items[0]};
    uint64_t interpreter;
    if (!interpreter_of(search, thread, &interpreter) ||
        !perl_frames_describe(perl, interpreter, &runs)) {
        description->thread->end = END_BAD_MANAGED_FRAME;
    }
}

const struct runtime runtime_perl = {
    .name = "perl",
    .has_managed_frames = true,
    .needs_pause = runtime_always_needs_pause,
    .detect = detect,
    .release = free,
    .describe = describe,
};
