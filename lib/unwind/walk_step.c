/* One step: the order in which methods are tried, and the checks on the caller that they find. */
#include "arch/analysis/analysis.h"
#include "unwind/compact.h"
#include "unwind/exceptions.h"
#include "unwind/fibers.h"
#include "unwind/scan.h"
#include "unwind/walk.h"

/* Resets the step for the next method. */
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

/* A thread's own stack ends at its thread pointer or its arguments, and so within a page. */
static bool may_be_on_fiber(const struct walk *walk)
{
    return walk->stack_top % MEMORY_PAGE_SIZE == 0;
}

/* A return address that follows no call is planted by the kernel or a fiber library, or is wrong.
 */
static bool is_planted(struct walk *walk)
{
    const struct arch *arch = walk->step.arch;
    struct code_site *site = walk->caller_site;
    struct registers ignored = {0};
    struct step trial = walk->step;
    trial.callee = walk->step.caller;
    trial.caller = &ignored;
    trial.interrupted = false;
    if (arch->step_signal(&trial) != STEP_DECLINED) {
        return true;
    }
    code_sites_resolve(&walk->unwinder->sites, site, 0);
    if (site->rule && site->rule->signal_frame) {
        return true;
    }
    if ((arch->is_fiber_root && arch->is_fiber_root(walk->step.memory, site->pc)) ||
        (site->module && may_be_on_fiber(walk) && site->pc != walk->site->function_start &&
         fibers_is_exit_function(&walk->unwinder->sites, &walk->step, site->pc))) {
        walk->step.caller_interrupted = true;
        walk->caller_site = code_sites_find(&walk->unwinder->sites, site->pc, true);
        walk->caller_site->resolved = true;
        walk->caller_site->role = ROLE_ROOT;
        return true;
    }
    return site->role == ROLE_ROOT;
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
    walk->caller_site = code_sites_find(&walk->unwinder->sites, pc, step->caller_interrupted);

    const struct code_site *caller = walk->caller_site;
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

bool walk_resume(struct walk *walk)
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
    struct code_site *site = walk->site;
    /* A trampoline follows no call, which spares nearly every frame this check. */
    if ((walk->methods & METHOD_SIGNAL) && site->follows_call != VERDICT_YES &&
        !site->not_a_trampoline) {
        enum step_result result = walk->step.arch->step_signal(fresh_step(walk));
        if (result != STEP_DECLINED) {
            walk->frame->flags |= FRAME_SIGNAL;
            walk->step.signal_frame = true;
            /* So that a capture keeps the trampoline's tables too, for --method cfi. */
            code_sites_resolve(&walk->unwinder->sites, site, 0);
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
    code_sites_resolve(&walk->unwinder->sites, site, fde_address);
    if (site->role == ROLE_ROOT || site->role == ROLE_SWITCHES_STACK) {
        return site->role == ROLE_ROOT ? STEP_ROOT : step_fail(&walk->step, END_STACK_SWITCH);
    }
    if (!(walk->methods & METHOD_CFI) || !site->rule ||
        (walk->sp_inexact && site->rule->cfa.source == walk->step.arch->sp)) {
        return STEP_DECLINED;
    }
    walk->frame->flags |= site->rule->signal_frame ? FRAME_SIGNAL : 0;
    walk->step.function_start = site->function_start;
    walk->step.function_end = site->function_end;
    enum step_result result = site->rule->delivery
                                  ? exceptions_step(site->rule, fresh_step(walk), walk->frame)
                                  : cfi_apply(site->rule, fresh_step(walk), walk->frame);
    return verify(walk, result, "cfi", TRUST_TABLES);
}

static enum step_result step_by_instructions(struct walk *walk)
{
    if (!(walk->methods & METHOD_INSTRUCTIONS) || walk->sp_inexact) {
        return STEP_DECLINED;
    }
    walk->step.memo = walk->site->module ? &walk->site->memo : NULL;
    walk->step.memo_arena = &walk->unwinder->sites.arena;
    return verify(walk, analysis_step(fresh_step(walk)), "instructions", TRUST_NOTHING);
}

static const char *end_without_tables(const struct code_site *site)
{
    return site->status == CFI_NOT_CAPTURED ? END_NOT_CAPTURED
           : site->status == CFI_DAMAGED    ? END_BAD_UNWIND_INFO
                                            : END_NO_UNWIND_INFO;
}

/* If nothing shows that the function keeps the chain, following it may skip a frame. */
static bool may_lack_frame_pointer(const struct walk *walk)
{
    const struct code_site *site = walk->site;
    /* Apple's ABI has every function keep it that calls another. */
    if (!site->module || ((site->module->flags & MODULE_MACHO) && !walk->step.interrupted)) {
        return false;
    }
    bool lacks_tables_and_code = site->status == CFI_NOT_CAPTURED && (walk->methods & METHOD_CFI);
    /* x86 often does without; analysis has failed by now, and there is no prologue to look at. */
    bool is_unknown_x86_function = walk->step.arch->link == REGISTER_NONE &&
                                   !site->function_start && (walk->methods & METHOD_INSTRUCTIONS);
    return lacks_tables_and_code || is_unknown_x86_function;
}

static enum step_result step_by_frame_pointer(struct walk *walk)
{
    struct step *step = &walk->step;
    const struct code_site *site = walk->site;
    if (!(walk->methods & METHOD_FRAME_POINTER)) {
        return step_fail(step, end_without_tables(site));
    }
    enum step_result result =
        verify(walk, step->arch->step_frame_pointer(fresh_step(walk)), "fp", TRUST_NOTHING);
    step->skipped_frames |= may_lack_frame_pointer(walk);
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
    if (may_be_on_fiber(walk) &&
        fibers_is_first_frame(step, walk->site, registers_get(step->caller, step->arch->pc))) {
        return STEP_ROOT;
    }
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

enum step_result walk_step(struct walk *walk)
{
    struct step *step = &walk->step;
    step->function_start = step->function_end = 0;
    enum step_result result = step_by_runtime(walk);
    result = result == STEP_DECLINED ? step_native(walk) : result;
    if (result != STEP_FAILED) {
        return result;
    }
    const char *end = step->end ? step->end : END_NO_UNWIND_INFO;
    if (walk_resume(walk) ||
        ((walk->methods & METHOD_SCAN) && verify(walk, scan_step(fresh_step(walk), walk->stack_top),
                                                 "scan", TRUST_NOTHING) == STEP_CALLER)) {
        return STEP_CALLER;
    }
    return step_fail(step, end);
}
