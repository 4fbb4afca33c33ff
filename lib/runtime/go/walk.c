#include "runtime/go/walk.h"

#include "runtime/go/threads.h"
#include "runtime/peek.h"

#include <elf.h>

/* How far hand-written code moves sp, to align it or to make room for a call into C. */
enum { ADJUSTMENT_LIMIT = 128 };

/* What the assembly in src/runtime/asm_*.s and cgo/asm_*.s leaves where, in bytes above sp. */
struct go_machine {
    const char *name;
    unsigned since;
    uint8_t saved_g, saved_depth; /* in asmcgocall: the goroutine or zero; its depth, or else sp */
    uint8_t saved_system_top;     /* in cgocallback: the last value of `g0.sched.sp` */
    /* In crosscall2: C's callee-saved registers, by their DWARF numbers, in consecutive words. */
    uint8_t first_saved, saved[12];
    uint8_t saved_fp; /* with the return address above it; zero if they end the frame */
};

/* The last row that applies counts. */
static const struct go_machine machines[] = {
    {"x86_64", 18, 48, 40, 0, 24, {3, 12, 13, 14, 15}, 0},
    {"x86_64", 22, 8, 0, 0, 24, {3, 12, 13, 14, 15}, 0},
    {"aarch64", 18, 0, 8, 16, 32, {19, 20, 21, 22, 23, 24, 25, 26, 27, 28}, 176},
};

static const struct go_machine *machine_of(const struct go_process *go)
{
    const struct go_machine *found = NULL;
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        if (go->release >= machines[i].since &&
            strcmp(machines[i].name, go->target->arch->name) == 0) {
            found = &machines[i];
        }
    }
    return found;
}

static const char *read_word(struct memory *memory, uint64_t address, uint64_t *value)
{
    struct step step = {.memory = memory};
    return step_read_word(&step, address, value) ? NULL : step.end;
}

/* MinFrameSize in src/internal/goarch. */
uint64_t go_least_frame_size(const struct arch *arch)
{
    uint64_t words = arch->link == REGISTER_NONE ? 0 : arch->elf_machine == EM_PPC64 ? 4 : 1;
    return words * arch->encoding.word_size;
}

const char *go_leave_frame(const struct arch *arch, struct memory *memory,
                           const struct go_site *site, struct go_frame *frame)
{
    bool is_injected = site->role == GO_ASYNC_PREEMPT || site->role == GO_SIGPANIC;
    struct go_frame callee = *frame;
    *frame = (struct go_frame){.sp = callee.sp + site->frame_size, .interrupted = is_injected};
    if (arch->link == REGISTER_NONE) {
        frame->sp += arch->encoding.word_size;
        return read_word(memory, callee.sp + site->frame_size, &frame->pc);
    }
    /* A function saves the link register at the bottom of its frame, as it makes that frame. */
    frame->pc = callee.link;
    const char *end = site->frame_size > 0 ? read_word(memory, callee.sp, &frame->pc)
                      : callee.link        ? NULL
                                           : END_MISSING_REGISTER;
    if (!end && is_injected) {
        /* The handler saved the link register in a least frame: src/runtime/signal_*.go. */
        end = read_word(memory, frame->sp, &frame->link);
        frame->sp += align_up(go_least_frame_size(arch), 2ULL * arch->encoding.word_size);
    }
    return end;
}

struct go_frame go_saved_frame(struct go_process *go, struct memory *memory, uint64_t g)
{
    const struct go_layout *at = &go->layout;
    struct go_frame frame = {peek_word(memory, g + at->g.pc), peek_word(memory, g + at->g.sp),
                             peek_word(memory, g + at->g.link), false};
    /* One that has not started stands at its first instruction, and not after a call. */
    frame.interrupted = frame.pc == peek_word(memory, g + at->g.start_pc);
    return frame;
}

void go_begin_thread(void *state, const struct thread *thread)
{
    struct go_process *go = state;
    go->walk = (struct go_walk){.thread = thread};
    go_reads_begin(&go->reads, thread);
}

/* One step of a thread's walk. */
struct go_step {
    struct go_process *go;
    struct memory *memory;
    const struct go_site *site;
    struct step *step;
    struct go_frame frame; /* the callee, and then the caller */
};

/* Most walks meet no switch, so the thread's `m` is looked up only now. */
static struct go_walk *load_walk(struct go_step *at)
{
    struct go_process *go = at->go;
    struct go_walk *walk = &go->walk;
    if (!walk->knows_m) {
        walk->knows_m = true;
        walk->m = go_m_of_thread(go, walk->thread);
        walk->g = go_g_of_m(go, at->memory, walk->m);
        uint64_t g0 = walk->g ? peek_word(at->memory, walk->m + go->layout.m.g0) : 0;
        walk->system_top = g0 ? peek_word(at->memory, g0 + go->layout.g.sp) : 0;
    }
    return walk;
}

static bool is_on_goroutine(struct go_step *at)
{
    return go_is_on_stack(at->go, at->memory, load_walk(at)->g, at->frame.sp);
}

static enum step_result leave(struct go_step *at)
{
    const char *end = go_leave_frame(at->step->arch, at->memory, at->site, &at->frame);
    return end ? step_fail(at->step, end) : STEP_CALLER;
}

/* The function's own frame is on another stack, at `sp`. */
static enum step_result leave_from(struct go_step *at, uint64_t sp)
{
    at->frame.sp = sp;
    at->step->switches_stack = true;
    return leave(at);
}

static enum step_result jump_to(struct go_step *at, struct go_frame caller)
{
    at->frame = caller;
    at->step->switches_stack = true;
    return STEP_CALLER;
}

/* For a function that saved the goroutine's sp, and moved to the top of the system stack. */
static enum step_result leave_system_stack(struct go_step *at)
{
    uint64_t g = load_walk(at)->g;
    struct go_frame saved = g ? go_saved_frame(at->go, at->memory, g) : (struct go_frame){0};
    /* Early releases save its entry, and later ones a pc past its prologue. */
    const struct go_site *marker = go_site_at(at->go, saved.pc);
    return marker && marker->role == GO_SYSTEMSTACK_SWITCH &&
                   go_is_on_stack(at->go, at->memory, g, saved.sp)
               ? leave_from(at, saved.sp)
               : step_fail(at->step, END_STACK_SWITCH);
}

static enum step_result step_systemstack(struct go_step *at)
{
    /* When there is no need to switch, it jumps to its argument and has no frame. */
    bool has_switched =
        !is_on_goroutine(at) && (!at->frame.interrupted || at->frame.sp == at->go->walk.system_top);
    return has_switched ? leave_system_stack(at) : leave(at);
}

/* These give up the goroutine for good, so in the scheduler `curg` may be another by now. */
static enum step_result step_to_scheduler(struct go_step *at)
{
    const struct go_walk *walk = load_walk(at);
    if (is_on_goroutine(at)) {
        /* With no frame to keep the link register in, they save the caller before they call. */
        bool is_saved = at->step->arch->link != REGISTER_NONE &&
                        peek_word(at->memory, walk->g + at->go->layout.g.sp) == at->frame.sp;
        const struct go_site *linked = go_site_at(at->go, at->frame.link);
        return is_saved && (!linked || linked->entry == at->site->entry)
                   ? jump_to(at, go_saved_frame(at->go, at->memory, walk->g))
                   : leave(at);
    }
    bool is_growing = at->site->role == GO_MORESTACK && !walk->in_scheduler;
    bool is_kept = walk->g && !peek_word(at->memory, walk->m + at->go->layout.m.current);
    struct go_frame saved = walk->g && (is_growing || is_kept)
                                ? go_saved_frame(at->go, at->memory, walk->g)
                                : (struct go_frame){0};
    return saved.sp ? jump_to(at, saved) : STEP_ROOT;
}

static enum step_result step_gogo(struct go_step *at)
{
    if (!is_on_goroutine(at)) {
        return leave(at);
    }
    struct go_frame saved = go_saved_frame(at->go, at->memory, at->go->walk.g);
    saved.sp = at->frame.sp;
    saved.link = at->frame.link;
    return jump_to(at, saved);
}

static enum step_result step_clone(struct go_step *at)
{
    /* Only the parent has a caller. */
    return at->frame.interrupted && leave(at) == STEP_CALLER &&
                   go_site_at(at->go, go_frame_address(&at->frame))
               ? STEP_CALLER
               : STEP_ROOT;
}

/* The caller is in the `m` whenever sp is not where the tables say. */
static enum step_result step_from_vdso(struct go_step *at)
{
    const struct go_walk *walk = load_walk(at);
    if (!walk->m) {
        return step_fail(at->step, END_STACK_SWITCH);
    }
    struct go_frame caller = {.pc = peek_word(at->memory, walk->m + at->go->layout.m.vdso_pc),
                              .sp = peek_word(at->memory, walk->m + at->go->layout.m.vdso_sp)};
    /* Otherwise it belongs to a call that a signal handler has interrupted. */
    bool is_own = caller.sp - at->frame.sp <= at->site->frame_size + ADJUSTMENT_LIMIT ||
                  (walk->system_top - at->frame.sp <= ADJUSTMENT_LIMIT &&
                   go_is_on_stack(at->go, at->memory, walk->g, caller.sp));
    if (caller.sp && is_own) {
        return jump_to(at, caller);
    }
    return at->frame.interrupted ? leave(at) : step_fail(at->step, END_STACK_SWITCH);
}

static enum step_result step_asmcgocall(struct go_step *at)
{
    const struct go_machine *machine = machine_of(at->go);
    if (is_on_goroutine(at)) {
        return leave(at);
    }
    if (at->frame.interrupted || !machine) {
        return load_walk(at)->system_top - at->frame.sp <= ADJUSTMENT_LIMIT
                   ? leave_system_stack(at)
                   : step_fail(at->step, END_STACK_SWITCH);
    }
    struct probe probe = {.memory = at->memory, .failed = !at->go->has_layout};
    uint64_t g = probe_word(&probe, at->frame.sp + machine->saved_g);
    uint64_t depth = probe_word(&probe, at->frame.sp + machine->saved_depth);
    uint64_t sp = g ? probe_word(&probe, g + at->go->layout.g.stack_high) - depth : depth;
    return probe.failed ? step_fail(at->step, END_STACK_SWITCH) : leave_from(at, sp);
}

/* It has a frame on the goroutine's stack, and another on the system stack that C's frames follow.
 */
static enum step_result step_cgocallback(struct go_step *at)
{
    const struct go_machine *machine = machine_of(at->go);
    struct go_walk *walk = load_walk(at);
    if (!machine || (!walk->m && walk->has_callback_frames)) {
        return step_fail(at->step, END_STACK_SWITCH);
    }
    if (!is_on_goroutine(at)) {
        return leave(at);
    }
    uint64_t sp = walk->system_top;
    walk->system_top = peek_word(at->memory, sp + machine->saved_system_top);
    return leave_from(at, sp);
}

static enum step_result step_crosscall(struct go_step *at)
{
    const struct go_machine *machine = machine_of(at->go);
    const struct arch *arch = at->step->arch;
    uint64_t word = arch->encoding.word_size;
    if (!machine) {
        return step_fail(at->step, END_STACK_SWITCH);
    }
    /* Elsewhere in it, it is unknown which registers have been saved. */
    if (at->frame.interrupted) {
        return machine->saved_fp && at->site->frame_size > 0
                   ? step_fail(at->step, END_MISSING_REGISTER)
                   : leave(at);
    }
    uint64_t sp = at->frame.sp;
    uint64_t fp_slot = sp + (machine->saved_fp ? machine->saved_fp : at->site->frame_size - word);
    bool ok = step_restore(at->step, arch->fp, fp_slot);
    for (size_t i = 0; machine->saved[i] && ok; i++) {
        ok = step_restore(at->step, arch->slot_of_dwarf(machine->saved[i]),
                          sp + machine->first_saved + i * word);
    }
    at->frame = (struct go_frame){.sp = sp + at->site->frame_size + arch_return_address_size(arch)};
    return ok && step_read_word(at->step, fp_slot + word, &at->frame.pc) ? STEP_CALLER
                                                                         : STEP_FAILED;
}

/* Other assembly that writes sp aligns it, to call C. Its frame pointer says by how much. */
static enum step_result step_realigned(struct go_step *at)
{
    const struct arch *arch = at->step->arch;
    uint64_t real_sp =
        registers_get(at->step->callee, arch->fp) + arch->encoding.word_size - at->site->frame_size;
    uint64_t limit = at->frame.interrupted ? 0 : ADJUSTMENT_LIMIT;
    if (arch->link == REGISTER_NONE && at->site->frame_size > 0 &&
        real_sp - at->frame.sp <= limit) {
        at->frame.sp = real_sp;
        return leave(at);
    }
    return go_frame_address(&at->frame) == at->site->entry ? leave(at)
                                                           : step_fail(at->step, END_STACK_SWITCH);
}

static enum step_result step_by_role(struct go_step *at)
{
    switch (at->site->role) {
    case GO_SYSTEMSTACK:
        return step_systemstack(at);
    case GO_MCALL:
    case GO_MORESTACK:
        return step_to_scheduler(at);
    case GO_GOGO:
        return step_gogo(at);
    case GO_CLONE:
        return step_clone(at);
    case GO_CALLS_VDSO:
        return at->site->flags & GO_WRITES_SP ? step_from_vdso(at) : leave(at);
    case GO_ASMCGOCALL:
        return step_asmcgocall(at);
    case GO_CGOCALLBACK:
        return step_cgocallback(at);
    case GO_CROSSCALL:
        return step_crosscall(at);
    case GO_SIGTRAMP:
        return leave(at);
    default:
        return at->site->flags & GO_TOP_FRAME   ? STEP_ROOT
               : at->site->flags & GO_WRITES_SP ? step_realigned(at)
                                                : leave(at);
    }
}

enum step_result go_step(void *state, struct step *step, struct frame *frame)
{
    struct go_process *go = state;
    const struct arch *arch = step->arch;
    struct go_step at = {
        go,
        &go->reads.memory,
        NULL,
        step,
        {frame->pc, frame->sp, registers_get(step->callee, arch->link), step->interrupted}};
    /* The kernel's signal frame is left to the unwinder, though Go supplies its code. */
    at.site = go->walk.in_signal_return ? NULL : go_site_at(go, go_frame_address(&at.frame));
    go->walk.in_signal_return = at.site && at.site->role == GO_SIGTRAMP;
    if (!at.site || at.site->role == GO_SIGRETURN) {
        return STEP_DECLINED;
    }
    /* Go keeps no register for its caller. A function that C calls has yet to use any. */
    if (at.site->frame_size > 0 || !step->interrupted) {
        step->caller->known = 0;
    }
    enum step_result result = step_by_role(&at);
    go->walk.in_scheduler |= at.site->role == GO_SCHEDULE;
    go->walk.has_callback_frames |= at.site->role == GO_CGOCALLBACKG;
    if (result != STEP_CALLER) {
        return result;
    }
    if (step->switches_stack) {
        frame->flags |= FRAME_SWITCHES_STACK;
    } else {
        frame->cfa_register = arch->sp;
        frame->cfa_offset = (int32_t)(at.site->frame_size + arch_return_address_size(arch));
    }
    registers_set(step->caller, arch->pc, at.frame.pc);
    registers_set(step->caller, arch->sp, at.frame.sp);
    if (at.frame.link && arch->link != REGISTER_NONE) {
        registers_set(step->caller, arch->link, at.frame.link);
    }
    step->caller_interrupted = at.frame.interrupted;
    return STEP_CALLER;
}
