/* CPython 3.11 to 3.14. Its frames are off the native stack, so it takes no part in unwinding. */
#include "runtime/cpython/frames.h"
#include "runtime/cpython/thread_names.h"
#include "runtime/native.h"

#define LOCK_GIL "gil"
#define INTERPRETER_FUNCTION "_PyEval_EvalFrameDefault"

/* A thread enters few interpreters. */
enum { STATES_PER_THREAD_LIMIT = 64 };

struct cpython {
    struct target *target;
    const struct module *module;
    struct cpython_layout layout;
    struct cpython_heap heap;
    struct cpython_states states;
    struct cpython_codes codes;
    struct cpython_thread_names names;
};

static const struct module *find_main_module(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        if (snapshot->modules.items[i].flags & MODULE_MAIN) {
            return &snapshot->modules.items[i];
        }
    }
    return NULL;
}

/*
 * This runs for every process, so it asks only the executable and libpython, unless an extension
 * module shows that some other library must hold an interpreter.
 */
static const struct module *find_interpreter_module(struct target *target)
{
    const struct snapshot *snapshot = target->snapshot;
    const struct module *likely = native_find_runtime(target, "libpython", INTERPRETER_FUNCTION);
    if (likely) {
        return likely;
    }
    bool has_extensions = false;
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        has_extensions |= strstr(snapshot->modules.items[i].path, ".cpython-3") != NULL;
    }
    for (size_t i = 0; has_extensions && i < snapshot->modules.count; i++) {
        if (target_exported_symbol(target, &snapshot->modules.items[i], INTERPRETER_FUNCTION)) {
            return &snapshot->modules.items[i];
        }
    }
    return NULL;
}

/* An executable that refers to a library's variable may hold the copy that is in use. */
static uint64_t find_variable(struct target *target, const struct module *module, const char *name)
{
    const struct module *executable = find_main_module(target->snapshot);
    uint64_t address = executable ? target_exported_symbol(target, executable, name) : 0;
    return address ? address : target_exported_symbol(target, module, name);
}

/* Returns NULL, or why this interpreter cannot be read. */
static const char *read_layout(struct cpython *python)
{
    struct target *target = python->target;
    if (target->arch->encoding.word_size != CPYTHON_WORD || target->arch->encoding.big_endian) {
        return "only 64-bit little-endian builds are supported";
    }
    uint64_t version_address = find_variable(target, python->module, "Py_Version");
    uint64_t version = 0;
    if (version_address && !memory_read_word(target->memory, version_address, &version)) {
        return "its version cannot be read";
    }
    unsigned minor = (uint8_t)(version >> 16);
    if (version >> 24 != 3 || minor < CPYTHON_OLDEST_MINOR || minor > CPYTHON_NEWEST_MINOR) {
        return "only CPython 3.11 to 3.14 are supported";
    }
    python->states.runtime = find_variable(target, python->module, "_PyRuntime");
    python->codes.type = find_variable(target, python->module, "PyCode_Type");
    uint8_t published[CPYTHON_PUBLISHED_SIZE];
    size_t size = minor >= CPYTHON_FIRST_PUBLISHED_MINOR ? sizeof(published) : 0;
    if (!python->states.runtime || !python->codes.type ||
        !memory_read(target->memory, python->states.runtime, published, size) ||
        !cpython_layout_init(&python->layout, minor, (struct bytes){published, size})) {
        return "its runtime state cannot be read";
    }
    return NULL;
}

static void *detect(struct target *target, const struct module **module)
{
    *module = find_interpreter_module(target);
    if (!*module) {
        return NULL;
    }
    struct cpython *python = allocate_zeroed(1, sizeof(*python));
    python->target = target;
    python->module = *module;
    python->heap = (struct cpython_heap){target->memory, &python->layout};
    const char *problem = read_layout(python);
    if (problem) {
        native_frames_only(target, "Python", *module, problem);
        free(python);
        return NULL;
    }
    python->names = (struct cpython_thread_names){target, *module, &python->layout,
                                                  .runtime = python->states.runtime};
    /* Both searches are long, so they are made ahead of the pause. */
    cpython_thread_names_search(&python->names);
    cpython_states_list(&python->states, python->heap);
    return python;
}

static void release(void *state)
{
    struct cpython *python = state;
    VECTOR_DEINIT(&python->states.all);
    map_deinit(&python->codes.known);
    free(python);
}

static void refresh(void *state)
{
    struct cpython *python = state;
    python->states.fresh = false;
    map_clear(&python->codes.known);
}

static void describe_gil(struct cpython *python, const struct cpython_state *state,
                         const struct thread *thread, struct managed_thread *managed)
{
    const struct cpython_layout *layout = &python->layout;
    struct cpython_heap heap = python->heap;
    uint64_t gil = layout->runtime.gil
                       ? python->states.runtime + layout->runtime.gil
                       : cpython_word(heap, state->interpreter + layout->interpreter.gil_pointer);
    uint64_t locked = gil + layout->gil.locked;
    if (peek_unsigned(heap.memory, locked, sizeof(int32_t)) != 1) {
        return;
    }
    uint64_t holder = cpython_word(heap, gil + layout->gil.holder);
    if (!native_waits_on_condition(thread, locked + CPYTHON_GIL_CONDITION_AFTER_LOCKED)) {
        managed->holds = holder == state->address ? LOCK_GIL : managed->holds;
        return;
    }
    uint64_t holder_id = cpython_word(heap, holder + layout->thread.native_id);
    const struct thread *owner =
        snapshot_find_thread_by_own_id(python->target->snapshot, (int64_t)holder_id);
    managed->wait = (struct wait_info){
        .kind = LOCK_GIL, .address = gil, .owner = owner && owner != thread ? owner->tid : 0};
}

static void describe_state(struct cpython *python, const struct cpython_state *state,
                           const struct thread *thread, struct description *description)
{
    cpython_frames_describe(python->heap, &python->codes, state->address, &thread->stack,
                            description);
    if (!description->thread->name) {
        description->thread->name = cpython_thread_name(&python->names, state, description->arena);
    }
    describe_gil(python, state, thread, description->thread);
}

static bool is_in_interpreter(const struct cpython *python, const struct stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        uint64_t pc = stack->frames[i].pc;
        if (pc >= python->module->start && pc < python->module->end) {
            return true;
        }
    }
    return false;
}

static bool stack_holds(const struct thread *thread, uint64_t address)
{
    const struct stack *stack = &thread->stack;
    return stack->count > 0 && address >= stack->frames[0].sp && address < thread->stack_top;
}

/*
 * For a thread that no state names: it has just started, it was forked behind Python's back, or a
 * debugger wrote its core from outside its pid namespace.
 */
static struct cpython_state_range search_states(struct cpython *python, const struct thread *thread)
{
    struct cpython_states *states = &python->states;
    cpython_states_list(states, python->heap);
    struct cpython_state_range range =
        cpython_states_of(states, python->heap, (uint64_t)thread_own_id(thread));
    for (size_t i = 0; range.count == 0 && i < states->all.count; i++) {
        if (stack_holds(thread,
                        cpython_frames_anchor(python->heap, states->all.items[i].address))) {
            range = (struct cpython_state_range){&states->all.items[i], 1};
        }
    }
    return range;
}

static void describe(void *state, const struct thread *thread, struct description *description)
{
    struct cpython *python = state;
    struct cpython_state_range range =
        cpython_states_of(&python->states, python->heap, (uint64_t)thread_own_id(thread));
    if (range.count == 0 && is_in_interpreter(python, &thread->stack)) {
        range = search_states(python, thread);
        if (range.count == 0 && python->states.broken) {
            description->thread->end = END_BAD_MANAGED_FRAME;
        }
    }
    for (size_t i = 0; i < min_u64(range.count, STATES_PER_THREAD_LIMIT); i++) {
        describe_state(python, &range.items[i], thread, description);
    }
}

const struct runtime runtime_cpython = {
    .name = "cpython",
    .has_managed_frames = true,
    .needs_pause = runtime_always_needs_pause,
    .detect = detect,
    .release = release,
    .refresh = refresh,
    .describe = describe,
};
