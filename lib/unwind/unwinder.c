#include "unwind/unwinder.h"

#include "unwind/walk.h"

static const struct {
    const char *name;
    enum unwind_method method;
} method_names[] = {
    {"runtime", METHOD_RUNTIME},
    {"cfi", METHOD_CFI},
    {"compact", METHOD_COMPACT},
    {"signal", METHOD_SIGNAL},
    {"instructions", METHOD_INSTRUCTIONS},
    {"fp", METHOD_FRAME_POINTER},
    {"scan", METHOD_SCAN},
    {"default", METHODS_DEFAULT},
};

bool unwind_parse_methods(const char *list, unsigned *methods, struct error *error)
{
    *methods = 0;
    do {
        struct bytes name = {(const uint8_t *)list, strcspn(list, ",")};
        size_t i = 0;
        while (i < COUNT_OF(method_names) &&
               !bytes_equal(name, bytes_of_string(method_names[i].name))) {
            i++;
        }
        if (i == COUNT_OF(method_names)) {
            return error_set(error, "unknown method '%.*s'", (int)name.size, list);
        }
        *methods |= method_names[i].method;
        list += name.size;
    } while (*list++ == ',');
    return true;
}

struct unwinder *unwinder_new(struct target *target)
{
    struct unwinder *unwinder = allocate_zeroed(1, sizeof(*unwinder));
    unwinder->target = unwinder->sites.lookup.target = target;
    return unwinder;
}

void unwinder_prepare(struct unwinder *unwinder)
{
    const struct snapshot *snapshot = unwinder->target->snapshot;
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        if (snapshot->modules.items[i].flags & MODULE_MAIN) {
            cfi_lookup_prepare(&unwinder->sites.lookup, &snapshot->modules.items[i]);
        }
    }
}

void unwinder_free(struct unwinder *unwinder)
{
    if (unwinder) {
        VECTOR_DEINIT(&unwinder->runtimes);
        VECTOR_DEINIT(&unwinder->frames);
        map_deinit(&unwinder->visited);
        code_sites_deinit(&unwinder->sites);
        free(unwinder);
    }
}

void unwinder_add_hooks(struct unwinder *unwinder, const char *via,
                        const struct unwind_hooks *hooks, void *state)
{
    if (hooks->begin_thread || hooks->step || hooks->resume) {
        VECTOR_PUSH(&unwinder->runtimes, (struct hooks_entry){via, *hooks, state});
    }
}

void unwinder_add_known_functions(struct unwinder *unwinder, const struct known_function *list)
{
    VECTOR_PUSH(&unwinder->sites.known, list);
}

/* Makes the last step's caller the current frame. */
static void enter_caller(struct walk *walk)
{
    struct step *step = &walk->step;
    const struct registers *registers = step->caller;
    step->caller = &walk->buffers[registers == &walk->buffers[0]];
    step->callee = registers;
    step->interrupted = step->caller_interrupted;
    walk->site = walk->caller_site;
    walk->sp_inexact = step->sp_inexact;
    walk->stack_top = step->switches_stack ? 0 : walk->stack_top;
    struct frame frame = {
        .pc = registers->values[step->arch->pc],
        .sp = registers->values[step->arch->sp],
        .fp = registers_get(registers, step->arch->fp),
        .via = walk->via,
        .kind = KIND_NATIVE,
        .cfa_register = CFA_UNKNOWN,
        .flags = (step->interrupted ? FRAME_INTERRUPTED : 0) |
                 (step->skipped_frames ? FRAME_AFTER_GAP : 0),
    };
    VECTOR_PUSH(&walk->unwinder->frames, frame);
    walk->frame = VECTOR_LAST(&walk->unwinder->frames);
}

/* Sets the walk up as if a step had just found the innermost frame. */
static bool find_first_frame(struct walk *walk, const struct thread *thread)
{
    struct step *step = &walk->step;
    for (size_t i = 0; i < walk->unwinder->runtimes.count; i++) {
        const struct hooks_entry *runtime = &walk->unwinder->runtimes.items[i];
        if (runtime->hooks.begin_thread) {
            runtime->hooks.begin_thread(runtime->state, thread);
        }
    }
    if (!registers_has(&thread->registers, step->arch->pc) ||
        !registers_has(&thread->registers, step->arch->sp)) {
        return walk_resume(walk);
    }
    *step->caller = thread->registers;
    step->caller_interrupted = true;
    walk->via = "registers";
    walk->caller_site =
        code_sites_find(&walk->unwinder->sites, thread->registers.values[step->arch->pc], true);
    return true;
}

static const char *walk_frames(struct walk *walk, size_t max_frames, struct arena *arena)
{
    bool has_gap = false;
    enum step_result result = STEP_CALLER;
    while (result == STEP_CALLER) {
        if (walk->unwinder->frames.count == max_frames) {
            return END_MAX_FRAMES;
        }
        has_gap |= walk->step.skipped_frames;
        enter_caller(walk);
        result = walk_step(walk);
        if (walk->frame->registers) {
            walk->frame->registers =
                arena_copy(arena, walk->frame->registers, sizeof(struct registers));
        }
    }
    return result != STEP_ROOT ? walk->step.end : has_gap ? END_GAP : END_COMPLETE;
}

struct stack unwinder_walk(struct unwinder *unwinder, const struct thread *thread,
                           struct unwind_options options, struct arena *arena)
{
    if (thread->walked.end) {
        bool is_cut = thread->walked.count > options.max_frames;
        return is_cut ? (struct stack){thread->walked.frames, options.max_frames, END_MAX_FRAMES}
                      : thread->walked;
    }
    const struct target *target = unwinder->target;
    struct frame no_frame = {0};
    struct code_site no_site = {0};
    struct walk walk = {.unwinder = unwinder,
                        .methods = options.methods,
                        .stack_top = thread->stack_top,
                        .frame = &no_frame,
                        .site = &no_site};
    walk.step = (struct step){
        .arch = target->arch,
        .memory = target->memory,
        .mappings = &target->snapshot->mappings,
        .pointer_signature_mask = target->snapshot->pointer_signature_mask,
        .notices = target->notices,
        .callee = &walk.buffers[0],
        .caller = &walk.buffers[1],
    };
    unwinder->frames.count = 0;
    map_clear(&unwinder->visited);
    const char *end = find_first_frame(&walk, thread)
                          ? walk_frames(&walk, options.max_frames, arena)
                          : END_NO_REGISTERS;
    size_t count = unwinder->frames.count;
    return (struct stack){arena_copy(arena, unwinder->frames.items, count * sizeof(struct frame)),
                          count, end};
}
