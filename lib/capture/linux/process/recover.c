#include "capture/linux/process/recover.h"

#include "arch/analysis/instruction.h"
#include "arch/stubs.h"
#include "unwind/walk.h"

enum {
    LINK_REACH = 4 * KIB, /* how far above sp the caller's own return address may be */
    CALLER_SIZE_LIMIT = 64 * KIB,
    STUB_SIZE = 32,
    TRIAL_LIMIT = 64,
};

/* Its own unwinder, which records nothing: most of what it tries is wrong. */
struct recovery {
    struct target target;
    struct unwinder *unwinder;
    struct arena frames;
};

struct register_search {
    struct recovery *recovery;
    const struct runtime_set *runtimes;
    const struct thread *thread;
    struct step step;
    struct code code;
    unsigned slot;
    unsigned trials, matches;
    uint64_t value; /* of the last match */
};

static struct recovery *recovery_of(struct process *process)
{
    if (!process->recovery) {
        struct recovery *recovery = allocate_zeroed(1, sizeof(*recovery));
        recovery->target = process->capture.target;
        recovery->target.memory = recovery->target.unrecorded;
        recovery->unwinder = unwinder_new(&recovery->target);
        process->recovery = recovery;
    }
    return process->recovery;
}

void recover_forget(struct process *process)
{
    if (process->recovery) {
        unwinder_free(process->recovery->unwinder);
        arena_deinit(&process->recovery->frames);
        free(process->recovery);
        process->recovery = NULL;
    }
}

static struct extent function_at(const struct register_search *search, uint64_t pc,
                                 bool interrupted)
{
    struct code_sites *sites = &search->recovery->unwinder->sites;
    struct code_site *site = code_sites_find(sites, pc, interrupted);
    code_sites_resolve(sites, site, 0);
    return (struct extent){site->function_start, site->function_end - site->function_start};
}

/* The function that the call before `address` names, through the PLT; zero if there is none. */
static uint64_t callee_before(struct register_search *search, uint64_t address)
{
    const struct step *step = &search->step;
    if (!mappings_is_code(step->mappings, address) ||
        step->arch->follows_call(step->memory, address) != VERDICT_YES) {
        return 0;
    }
    search->code.budget = UINT32_MAX;
    uint64_t callee = code_callee_before(&search->code, address);
    uint8_t stub[STUB_SIZE];
    if (callee && step->arch->stubs && memory_read(step->memory, callee, stub, sizeof(stub))) {
        struct cursor code = cursor_over((struct bytes){stub, sizeof(stub)}, step->arch->encoding);
        uint64_t slot = step->arch->stubs->plt_slot(code, callee, 0);
        if (slot) {
            memory_read_word(step->memory, slot, &callee);
        }
    }
    return callee;
}

/* A match is a value with which frame `depth` returns to `address`, and the stack is not broken. */
static void try_value(struct register_search *search, uint64_t value, size_t depth,
                      uint64_t address)
{
    if (search->matches > 0 && value == search->value) {
        return;
    }
    if (++search->trials > TRIAL_LIMIT) {
        search->matches = TRIAL_LIMIT;
        return;
    }
    struct thread trial = *search->thread;
    registers_set(&trial.registers, search->slot, value);
    arena_reset(&search->recovery->frames);
    struct stack stack = unwinder_walk(search->recovery->unwinder, &trial, UNWIND_DEFAULTS,
                                       &search->recovery->frames);
    /* This unwinder knows no runtime, so generated code is as far as it can get. */
    bool is_sound =
        stack.count > depth + 1 && stack.frames[depth + 1].pc == address &&
        (strcmp(stack.end, END_COMPLETE) == 0 ||
         (search->slot == search->step.arch->link && runtime_set_unwinds(search->runtimes)));
    if (is_sound) {
        search->matches++;
        search->value = value;
    }
}

/* The frame pointer points just below a return address that follows a call of this function. */
static void find_frame_pointer(struct register_search *search)
{
    const struct stack *stack = &search->thread->stack;
    const struct frame *frame = &stack->frames[stack->count - 1];
    uint64_t function = function_at(search, frame->pc, frame->flags & FRAME_INTERRUPTED).address;
    uint64_t size = search->step.arch->encoding.word_size;
    uint64_t word;
    for (uint64_t place = frame->sp + size; function && place < search->thread->stack_top &&
                                            memory_read_word(search->step.memory, place, &word);
         place += size) {
        word = step_strip(&search->step, word);
        if (callee_before(search, word) == function) {
            try_value(search, place - size, stack->count - 1, word);
        }
    }
}

/* A return address near sp names the caller, and the link is after its call of this function. */
static void find_link(struct register_search *search)
{
    const struct frame *frame = &search->thread->stack.frames[0];
    uint64_t function = function_at(search, frame->pc, true).address;
    uint64_t end = min_u64(search->thread->stack_top, frame->sp + LINK_REACH);
    unsigned alignment = search->code.set->alignment;
    uint64_t word;
    for (uint64_t place = frame->sp;
         function && place < end && memory_read_word(search->step.memory, place, &word);
         place += search->step.arch->encoding.word_size) {
        word = step_strip(&search->step, word);
        uint64_t callee = callee_before(search, word);
        struct extent caller = callee ? function_at(search, callee, true) : (struct extent){0};
        for (uint64_t offset = alignment; offset <= min_u64(caller.size, CALLER_SIZE_LIMIT);
             offset += alignment) {
            if (callee_before(search, caller.address + offset) == function) {
                try_value(search, caller.address + offset, 1, word);
            }
        }
    }
}

/* REGISTER_NONE if the walk lacked none that can be found. */
static unsigned missing_slot(const struct arch *arch, const struct thread *record)
{
    const struct stack *stack = &record->stack;
    if (stack->count == 0 || strcmp(stack->end, END_COMPLETE) == 0) {
        return REGISTER_NONE;
    }
    const struct frame *first = &stack->frames[0];
    if (arch->link != REGISTER_NONE && !registers_has(&record->registers, arch->link) &&
        first->cfa_register == arch->sp &&
        (stack->count == 1 || (stack->frames[1].flags & FRAME_AFTER_GAP))) {
        return arch->link;
    }
    bool lacks_fp = strcmp(stack->end, END_MISSING_REGISTER) == 0 &&
                    stack->frames[stack->count - 1].cfa_register == arch->fp &&
                    !registers_has(&record->registers, arch->fp);
    return lacks_fp ? arch->fp : REGISTER_NONE;
}

bool recover_register(struct process *process, struct live_thread *thread)
{
    const struct arch *arch = process->arch;
    struct thread *record = &thread->record;
    unsigned slot = missing_slot(arch, record);
    const struct instruction_set *set =
        slot == REGISTER_NONE ? NULL : arch->instruction_set(&process->capture.run->notices);
    if (!set) {
        return false;
    }
    struct register_search search = {.recovery = recovery_of(process),
                                     .runtimes = &process->capture.runtimes,
                                     .thread = record,
                                     .slot = slot};
    search.step = (struct step){.arch = arch,
                                .memory = search.recovery->target.memory,
                                .mappings = &process->capture.snapshot.mappings,
                                .pointer_signature_mask = process->signature_mask,
                                .callee = &record->registers};
    search.code = (struct code){.set = set, .step = &search.step};
    (slot == arch->link ? find_link : find_frame_pointer)(&search);
    /* Several matches prove nothing: all but one are stale, or belong to outer calls. */
    if (search.matches == 1) {
        registers_set(&record->registers, slot, search.value);
    }
    return search.matches == 1;
}
