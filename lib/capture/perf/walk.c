#include "capture/perf/walk.h"

#include "unwind/walk.h"

void perf_restore_popped(struct unwinder *unwinder, const struct registers *registers,
                         uint8_t *below, size_t size)
{
    const struct arch *arch = unwinder->target->arch;
    struct code_site *site = code_sites_find(&unwinder->sites, registers->values[arch->pc], true);
    memset(below, 0, size);
    code_sites_resolve(&unwinder->sites, site, 0);
    const struct cfi_rule *rule = site->rule;
    if (!rule || rule->cfa.location != CFI_IN_REGISTER || rule->cfa.source != arch->sp) {
        return;
    }
    for (size_t index = 0; index < rule->column_count; index++) {
        const struct cfi_column *column = &rule->columns[index];
        uint64_t offset = size + (uint64_t)rule->cfa.offset + (uint64_t)column->offset;
        if (column->location == CFI_AT_OFFSET && offset < size &&
            size - offset >= arch->encoding.word_size && registers_has(registers, column->slot)) {
            encode_unsigned(below + offset, arch->encoding.word_size,
                            registers->values[column->slot], arch->encoding.big_endian);
        }
    }
}

static struct frame frame_at(uint64_t pc, bool is_innermost)
{
    return (struct frame){.pc = pc,
                          .via = is_innermost ? "registers" : "fp",
                          .kind = KIND_NATIVE,
                          .cfa_register = CFA_UNKNOWN,
                          .flags = is_innermost ? FRAME_INTERRUPTED : 0};
}

static struct stack lone_frame(uint64_t pc, const char *end, struct arena *arena)
{
    struct frame frame = frame_at(pc, true);
    return (struct stack){arena_copy(arena, &frame, sizeof(frame)), 1, end};
}

/* Whether the first frame that has no module could be given one, so that a new walk gets further.
 */
static bool add_missing_module(struct address_space *space, const struct stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        uint64_t address = frame_lookup_address(&stack->frames[i]);
        if (!snapshot_find_module(&space->layout, address) &&
            address_space_add_module(space, address)) {
            return true;
        }
    }
    return false;
}

static struct stack walk_copy(struct address_space *space, const struct thread *thread,
                              struct bytes bytes, struct arena *arena)
{
    const struct arch *arch = space->layout.arch;
    uint64_t pc = thread->registers.values[arch->pc];
    /* Within exec, the registers are still those of the program that is gone. */
    if (!mappings_is_code(&space->layout.mappings, pc)) {
        return lone_frame(pc, END_NOT_CAPTURED, arena);
    }
    struct stack_copy copy;
    copy.sp = space->memory.window_address = thread->registers.values[arch->sp];
    copy.bytes = space->memory.window = bytes;
    struct stack stack;
    do {
        struct unwinder *unwinder = address_space_unwinder(space, arch);
        perf_restore_popped(unwinder, &thread->registers, copy.below, arch->red_zone);
        copy.was_overrun = false;
        space->stack = &copy;
        stack = unwinder_walk(unwinder, thread, UNWIND_DEFAULTS, arena);
        space->stack = NULL;
    } while (add_missing_module(space, &stack));
    space->memory.window.size = 0;
    bool has_reached_root = strcmp(stack.end, END_COMPLETE) == 0 || strcmp(stack.end, END_GAP) == 0;
    stack.end = copy.was_overrun && !has_reached_root ? END_TRUNCATED : stack.end;
    return stack;
}

static const struct cfi_column *column_of(const struct cfi_rule *rule, unsigned slot)
{
    for (size_t i = 0; i < rule->column_count; i++) {
        if (rule->columns[i].slot == slot) {
            return &rule->columns[i];
        }
    }
    return NULL;
}

static bool is_root(const struct code_site *site)
{
    const struct cfi_column *column =
        site->rule ? column_of(site->rule, site->rule->return_slot) : NULL;
    return site->role == ROLE_ROOT || (column && column->location == CFI_UNDEFINED);
}

/* Whether its tables show that it has not linked its frame, so that the chain passes over its
 * caller. */
static bool hides_caller(const struct arch *arch, const struct code_site *site)
{
    const struct cfi_rule *rule = site->rule;
    if (!rule) {
        return false;
    }
    /* Go links every frame that it makes, and its tables never say so. */
    if (site->is_from_debug_frame) {
        return rule->cfa.source == arch->sp && rule->cfa.offset == arch_return_address_size(arch);
    }
    /* With a link register, the tables go by sp even in a frame that is linked. */
    bool goes_by_sp = arch->link == REGISTER_NONE && rule->cfa.location == CFI_IN_REGISTER &&
                      rule->cfa.source != arch->fp;
    return goes_by_sp || !column_of(rule, arch->fp) || rule->signal_frame;
}

/* Valid until the next call. */
static const struct code_site *site_of(struct address_space *space, const struct frame *frame)
{
    bool is_interrupted = frame->flags & FRAME_INTERRUPTED;
    struct code_site *site = code_sites_find(&space->unwinder->sites, frame->pc, is_interrupted);
    if (!site->module && address_space_add_module(space, frame_lookup_address(frame))) {
        site = code_sites_find(&address_space_unwinder(space, space->layout.arch)->sites, frame->pc,
                               is_interrupted);
    }
    code_sites_resolve(&space->unwinder->sites, site, 0);
    return site;
}

/* Code that uses the frame pointer for something else leads the kernel to any word at all. */
static bool can_be_returned_to(const struct code_site *site)
{
    return site->is_code && (site->follows_call != VERDICT_NO || site->role == ROLE_ROOT ||
                             (site->rule && site->rule->signal_frame));
}

static struct stack take_chain(struct address_space *space, struct perf_chain chain,
                               struct arena *arena)
{
    struct stack stack = {
        arena_allocate(arena, cursor_left(&chain.user) / sizeof(uint64_t) * sizeof(struct frame)),
        0, END_BAD_FRAME_POINTER};
    unsigned next_flags = 0;
    bool has_gap = false;
    while (cursor_more(&chain.user)) {
        struct frame frame = frame_at(cursor_u64(&chain.user), stack.count == 0);
        frame.flags |= (uint8_t)next_flags;
        const struct code_site *site = site_of(space, &frame);
        if (stack.count > 0 && !can_be_returned_to(site)) {
            return stack;
        }
        frame.flags |= site->rule && site->rule->signal_frame ? FRAME_SIGNAL : 0;
        has_gap |= (frame.flags & FRAME_AFTER_GAP) != 0;
        stack.frames[stack.count++] = frame;
        if (is_root(site)) {
            stack.end = has_gap ? END_GAP : END_COMPLETE;
            return stack;
        }
        next_flags = (hides_caller(space->layout.arch, site) ? FRAME_AFTER_GAP : 0U) |
                     (site->role == ROLE_INJECTED ? FRAME_INTERRUPTED : 0U);
    }
    stack.end = chain.is_full ? END_TRUNCATED : stack.end;
    return stack;
}

struct stack perf_walk_sample(struct address_space *space, const struct arch *machine,
                              const struct perf_event *event, const struct perf_sample *sample,
                              bool is_in_user_mode, struct arena *arena)
{
    address_space_unwinder(space, machine);
    const struct arch *arch = space->layout.arch;
    if (sample->has_stack) {
        struct thread thread = {
            .registers = perf_registers_parse(sample->registers, event->register_mask, arch)};
        if (registers_has(&thread.registers, arch->pc) &&
            registers_has(&thread.registers, arch->sp)) {
            return walk_copy(space, &thread, sample->stack, arena);
        }
    }
    if (cursor_more(&sample->chain.user)) {
        return take_chain(space, sample->chain, arena);
    }
    if (is_in_user_mode) {
        address_space_add_module(space, sample->pc);
        return lone_frame(sample->pc, END_TRUNCATED, arena);
    }
    bool is_kernel_thread =
        !space->program && cursor_more(&sample->chain.kernel) && !sample->chain.is_full;
    return (struct stack){.end = is_kernel_thread ? END_COMPLETE : END_TRUNCATED};
}
