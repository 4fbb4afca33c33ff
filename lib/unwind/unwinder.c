#include "unwind/unwinder.h"

#include "unwind/compact.h"
#include "unwind/scan.h"
#include "unwind/sites.h"

struct hooks_entry {
    const char *via;
    struct unwind_hooks hooks;
    void *state;
};

struct unwinder {
    struct target *target;
    VECTOR(struct hooks_entry) runtimes;
    VECTOR(struct frame) frames;
    struct map visited; /* where this walk has switched stacks to: only so can it loop */
    struct sites sites;
};

/* One thread's walk, at one frame. */
struct walk {
    struct unwinder *unwinder;
    unsigned methods;
    uint64_t stack_top; /* zero once the walk is on no known stack */
    struct registers buffers[2];
    struct step step;
    struct frame *frame;
    struct site *site;
    bool sp_inexact;
    /* The outcome of a step. */
    struct site *caller_site;
    const char *via;
};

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
        sites_deinit(&unwinder->sites);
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

/* Undoes whatever the last method left behind. */
static inline struct step *fresh_step(struct walk *walk)
{
    struct step *step = &walk->step;
    step->caller->known = step->callee->known & step->arch->callee_saved;
    for (uint64_t left = step->caller->known; left; left &= left - 1) {
        int slot = __builtin_ctzll(left);
        step->caller->values[slot] = step->callee->values[slot];
    }
    step->signal_frame = step->caller_interrupted = step->switches_stack = step->skipped_frames =
        false;
    step->sp_inexact = false;
    step->end = step->via = NULL;
    return step;
}

/* A return address that follows no call is planted by the kernel or by makecontext, or is wrong. */
static bool is_planted(struct walk *walk)
{
    const struct arch *arch = walk->step.arch;
    struct site *site = walk->caller_site;
    if (arch->is_fiber_root && arch->is_fiber_root(walk->step.memory, site->pc)) {
        walk->step.caller_interrupted = true;
        walk->caller_site = sites_find(&walk->unwinder->sites, site->pc, true);
        walk->caller_site->resolved = true;
        walk->caller_site->role = ROLE_ROOT;
        return true;
    }
    struct registers ignored = {0};
    struct step trial = walk->step;
    trial.callee = walk->step.caller;
    trial.caller = &ignored;
    trial.interrupted = false;
    if (arch->step_signal(&trial) != STEP_DECLINED) {
        return true;
    }
    sites_resolve(&walk->unwinder->sites, site, 0);
    return site->role == ROLE_ROOT || (site->rule && site->rule->signal_frame);
}

static bool makes_progress(struct walk *walk, uint64_t pc, uint64_t sp)
{
    const struct frame *frame = walk->frame;
    /* Only a function that has called nothing yet can have no frame. */
    if (sp > frame->sp || (sp == frame->sp && walk->step.interrupted && pc != frame->pc)) {
        return true;
    }
    /* Fiber libraries describe their switches with call-frame expressions. */
    if (!walk->step.switches_stack && frame->cfa_register != CFA_EXPRESSION) {
        return false;
    }
    void **seen = map_slot(&walk->unwinder->visited, sp ^ (pc << 32 | pc >> 32));
    bool first_time = !*seen;
    *seen = walk;
    walk->step.switches_stack = true;
    return first_time;
}

static bool is_runtime_code(const struct walk *walk, uint64_t address)
{
    const struct unwinder *unwinder = walk->unwinder;
    for (size_t i = 0; i < unwinder->runtimes.count && (walk->methods & METHOD_RUNTIME); i++) {
        const struct hooks_entry *runtime = &unwinder->runtimes.items[i];
        if (runtime->hooks.is_code && runtime->hooks.is_code(runtime->state, address)) {
            return true;
        }
    }
    return false;
}

enum trust {
    TRUST_RUNTIME, /* it has checked the caller, whose pc may have been patched */
    TRUST_TABLES,  /* generated code may return anywhere */
    TRUST_NOTHING,
};

/* Turns a method's answer into a failure unless the caller is one that could really be there. */
static inline enum step_result verify(struct walk *walk, enum step_result result, const char *via,
                                      enum trust trust)
{
    struct step *step = &walk->step;
    if (result != STEP_CALLER) {
        return result;
    }
    step->caller_interrupted |= step->signal_frame || walk->site->role == ROLE_INJECTED;
    step->switches_stack |= step->signal_frame;
    uint64_t pc = step_strip(step, registers_get(step->caller, step->arch->pc));
    uint64_t sp = registers_get(step->caller, step->arch->sp);
    registers_set(step->caller, step->arch->pc, pc);
    walk->via = step->via ? step->via : via;
    walk->caller_site = sites_find(&walk->unwinder->sites, pc, step->caller_interrupted);

    const struct site *caller = walk->caller_site;
    bool must_follow_call = trust == TRUST_NOTHING || (trust == TRUST_TABLES && caller->module);
    if (!step->caller_interrupted &&
        ((!caller->is_code && !is_runtime_code(walk, pc - 1)) ||
         (must_follow_call && caller->follows_call == VERDICT_NO && !is_planted(walk)))) {
        return step_fail(step, END_BAD_RETURN_ADDRESS);
    }
    if (trust == TRUST_NOTHING && !step->switches_stack && walk->stack_top &&
        sp > walk->stack_top) {
        return step_fail(step, END_BAD_FRAME_POINTER);
    }
    return makes_progress(walk, pc, sp) ? STEP_CALLER : step_fail(step, END_NO_PROGRESS);
}

static enum step_result step_by_runtime(struct walk *walk)
{
    const struct unwinder *unwinder = walk->unwinder;
    for (size_t i = 0; i < unwinder->runtimes.count && (walk->methods & METHOD_RUNTIME); i++) {
        const struct hooks_entry *runtime = &unwinder->runtimes.items[i];
        enum step_result result =
            runtime->hooks.step ? runtime->hooks.step(runtime->state, fresh_step(walk), walk->frame)
                                : STEP_DECLINED;
        if (result != STEP_DECLINED) {
            return verify(walk, result, runtime->via, TRUST_RUNTIME);
        }
    }
    return STEP_DECLINED;
}

static bool resume_by_runtime(struct walk *walk)
{
    const struct unwinder *unwinder = walk->unwinder;
    for (size_t i = 0; i < unwinder->runtimes.count && (walk->methods & METHOD_RUNTIME); i++) {
        const struct hooks_entry *runtime = &unwinder->runtimes.items[i];
        struct step *step = fresh_step(walk);
        step->caller->known = 0;
        if (runtime->hooks.resume && runtime->hooks.resume(runtime->state, step)) {
            step->skipped_frames = step->switches_stack = true;
            if (verify(walk, STEP_CALLER, runtime->via, TRUST_RUNTIME) == STEP_CALLER) {
                return true;
            }
        }
    }
    return false;
}

static enum step_result step_by_tables(struct walk *walk)
{
    struct site *site = walk->site;
    /* A trampoline follows no call, which spares nearly every frame this check. */
    if ((walk->methods & METHOD_SIGNAL) && site->follows_call != VERDICT_YES &&
        !site->not_a_trampoline) {
        enum step_result result = walk->step.arch->step_signal(fresh_step(walk));
        if (result != STEP_DECLINED) {
            walk->frame->flags |= FRAME_SIGNAL;
            walk->step.signal_frame = true;
            /* So that a capture keeps the trampoline's tables too, for --method cfi. */
            sites_resolve(&walk->unwinder->sites, site, 0);
            return verify(walk, result, "signal", TRUST_TABLES);
        }
        site->not_a_trampoline = true;
    }
    uint64_t fde_address = 0;
    if (site->module && (site->module->flags & MODULE_MACHO) && (walk->methods & METHOD_COMPACT)) {
        enum step_result result = compact_unwind_step(walk->unwinder->target, site->module,
                                                      fresh_step(walk), walk->frame, &fde_address);
        if (result != STEP_DECLINED) {
            walk->frame->flags |= walk->step.signal_frame ? FRAME_SIGNAL : 0;
            return verify(walk, result, "compact", TRUST_TABLES);
        }
    }
    sites_resolve(&walk->unwinder->sites, site, fde_address);
    if (site->role == ROLE_ROOT || site->role == ROLE_SWITCHES_STACK) {
        return site->role == ROLE_ROOT ? STEP_ROOT : step_fail(&walk->step, END_STACK_SWITCH);
    }
    if (!(walk->methods & METHOD_CFI) || !site->rule ||
        (walk->sp_inexact && site->rule->cfa.source == walk->step.arch->sp)) {
        return STEP_DECLINED;
    }
    walk->frame->flags |= site->rule->signal_frame ? FRAME_SIGNAL : 0;
    return verify(walk, cfi_apply(site->rule, fresh_step(walk), walk->frame), "cfi", TRUST_TABLES);
}

static enum step_result step_by_instructions(struct walk *walk)
{
    const struct arch *arch = walk->step.arch;
    if (!(walk->methods & METHOD_INSTRUCTIONS) || !arch->step_instructions || walk->sp_inexact) {
        return STEP_DECLINED;
    }
    walk->step.memo = walk->site->module ? &walk->site->memo : NULL;
    walk->step.memo_arena = &walk->unwinder->sites.arena;
    return verify(walk, arch->step_instructions(fresh_step(walk)), "instructions", TRUST_NOTHING);
}

static const char *end_without_tables(const struct site *site)
{
    return site->status == CFI_NOT_CAPTURED ? END_NOT_CAPTURED
           : site->status == CFI_DAMAGED    ? END_BAD_UNWIND_INFO
                                            : END_NO_UNWIND_INFO;
}

static enum step_result step_by_frame_pointer(struct walk *walk)
{
    struct step *step = &walk->step;
    const struct site *site = walk->site;
    if (!(walk->methods & METHOD_FRAME_POINTER)) {
        return step_fail(step, end_without_tables(site));
    }
    enum step_result result =
        verify(walk, step->arch->step_frame_pointer(fresh_step(walk)), "fp", TRUST_NOTHING);
    /* With neither the tables nor the code, nothing shows that this function keeps the chain. */
    bool unverified = site->status == CFI_NOT_CAPTURED && (walk->methods & METHOD_CFI);
    /* Apple's ABI has every function keep it that calls another. */
    step->skipped_frames |=
        unverified && (step->interrupted || !(site->module->flags & MODULE_MACHO));
    if (result == STEP_CALLER || result == STEP_ROOT) {
        return result;
    }
    if (!registers_has(step->callee, step->arch->fp)) {
        return step_fail(step, END_MISSING_REGISTER);
    }
    walk->frame->flags |= FRAME_BAD_FRAME_POINTER;
    bool tables_to_blame = (walk->methods & METHOD_CFI) &&
                           (site->status == CFI_NOT_CAPTURED || site->status == CFI_DAMAGED);
    return step_fail(step, tables_to_blame ? end_without_tables(site) : END_BAD_FRAME_POINTER);
}

/*
 * Hand-written tables are often right only at calls, and on PowerPC the last frame's tables lead to
 * a null link: only its back chain shows that to be the root.
 */
static enum step_result step_after_bad_rule(struct walk *walk)
{
    struct step *step = &walk->step;
    if (step->interrupted && step_by_instructions(walk) == STEP_CALLER) {
        return STEP_CALLER;
    }
    bool is_root = step->arch->step_frame_pointer(fresh_step(walk)) == STEP_ROOT;
    return is_root ? STEP_ROOT : step_fail(step, END_BAD_RETURN_ADDRESS);
}

static enum step_result step_native(struct walk *walk)
{
    struct step *step = &walk->step;
    if (!walk->site->is_code) {
        /* A call through a wild pointer: nothing has run since. */
        walk->frame->flags |= FRAME_BAD_PC;
        return verify(walk, arch_step_at_entry(fresh_step(walk)), "call", TRUST_NOTHING);
    }
    enum step_result result = step_by_tables(walk);
    bool lacks_register = result == STEP_FAILED && strcmp(step->end, END_MISSING_REGISTER) == 0;
    step->function_start = walk->site->function_start;
    step->function_end = walk->site->function_end;
    if (result == STEP_FAILED && strcmp(step->end, END_BAD_RETURN_ADDRESS) == 0) {
        return step_after_bad_rule(walk);
    }
    if (result != STEP_DECLINED && !lacks_register) {
        return result;
    }
    result = step_by_instructions(walk);
    if (result == STEP_CALLER || result == STEP_ROOT) {
        return result;
    }
    return lacks_register ? step_fail(step, END_MISSING_REGISTER) : step_by_frame_pointer(walk);
}

static enum step_result step_frame(struct walk *walk)
{
    struct step *step = &walk->step;
    step->function_start = step->function_end = 0;
    enum step_result result = step_by_runtime(walk);
    result = result == STEP_DECLINED ? step_native(walk) : result;
    if (result != STEP_FAILED) {
        return result;
    }
    const char *end = step->end ? step->end : END_NO_UNWIND_INFO;
    if (resume_by_runtime(walk) ||
        ((walk->methods & METHOD_SCAN) && verify(walk, scan_step(fresh_step(walk), walk->stack_top),
                                                 "scan", TRUST_NOTHING) == STEP_CALLER)) {
        return STEP_CALLER;
    }
    return step_fail(step, end);
}

/* Makes the last step's caller the frame at hand. */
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
        return resume_by_runtime(walk);
    }
    *step->caller = thread->registers;
    step->caller_interrupted = true;
    walk->via = "registers";
    walk->caller_site =
        sites_find(&walk->unwinder->sites, thread->registers.values[step->arch->pc], true);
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
        result = step_frame(walk);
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
    const struct target *target = unwinder->target;
    struct frame no_frame = {0};
    struct site no_site = {0};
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
