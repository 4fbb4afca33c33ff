#include "unwind/exceptions.h"

/*
 * The frame holds two of struct _Unwind_Context (libgcc/unwind-dw2.c of GCC 12): one for its
 * caller, and one that moves out to the handler's frame. Each starts with the address at which each
 * register is saved, in an array whose length depends on the machine. These words follow it.
 */
enum { CONTEXT_CFA, CONTEXT_RETURN_ADDRESS, CONTEXT_ARGUMENTS_SIZE = 8 };
enum { FRAME_SIZE_LIMIT = 16 * KIB, HANDLER_DISTANCE_LIMIT = 256 * KIB, CONTEXT_COUNT = 2 };
enum { LINK_AREA = 16 }; /* PowerPC saves a return address above the CFA */

struct contexts {
    struct step *step;
    struct probe probe;
    uint64_t word;
    uint64_t own, handler; /* each at its first exception register; zero if not found */
    uint64_t array_size;   /* from there */
};

static uint64_t context_field(struct contexts *contexts, uint64_t context, unsigned field)
{
    return probe_word(&contexts->probe, context + contexts->array_size + field * contexts->word);
}

static uint64_t saved_at(const struct cfi_rule *rule, unsigned slot, uint64_t cfa)
{
    for (size_t i = 0; i < rule->column_count; i++) {
        if (rule->columns[i].slot == slot && rule->columns[i].location == CFI_AT_OFFSET) {
            return cfa + (uint64_t)rule->columns[i].offset;
        }
    }
    return 0;
}

/* The offset of the word in [start, start + size) that holds `value`, or `size`. */
static uint64_t find_word(struct contexts *contexts, uint64_t start, uint64_t size, uint64_t value)
{
    uint64_t offset = 0;
    while (offset < size && probe_word(&contexts->probe, start + offset) != value) {
        offset += contexts->word;
    }
    return offset;
}

/* Both point at this frame's exception registers. Only its own has this frame's CFA. */
static void find_contexts(struct contexts *contexts, const struct cfi_rule *rule, uint64_t cfa)
{
    const struct step *step = contexts->step;
    unsigned first_slot = (unsigned)__builtin_ctzll(step->arch->exception_data);
    unsigned last_slot = 63 - (unsigned)__builtin_clzll(step->arch->exception_data);
    uint64_t first = saved_at(rule, first_slot, cfa);
    uint64_t last = saved_at(rule, last_slot, cfa);
    uint64_t sp = registers_get(step->callee, step->arch->sp);
    uint64_t starts[CONTEXT_COUNT] = {0};
    size_t count = 0;
    for (uint64_t at = sp; at < cfa && cfa - sp <= FRAME_SIZE_LIMIT; at += contexts->word) {
        uint64_t value = probe_word(&contexts->probe, at);
        if (value == first && count < CONTEXT_COUNT &&
            probe_word(&contexts->probe, at + (last_slot - first_slot) * contexts->word) == last) {
            starts[count++] = at;
        } else if (value == cfa && count > 0 && !contexts->own &&
                   mappings_is_code(step->mappings,
                                    probe_word(&contexts->probe, at + contexts->word))) {
            contexts->own = starts[count - 1];
            contexts->array_size = at - contexts->own;
        }
    }
    contexts->handler = starts[contexts->own == starts[0]];
}

/* Where the handler's frame has the register that this frame saved at `address`, if elsewhere. */
static uint64_t handler_copy_of(struct contexts *contexts, uint64_t address)
{
    uint64_t offset = find_word(contexts, contexts->own, contexts->array_size, address);
    uint64_t copy = address && offset < contexts->array_size
                        ? probe_word(&contexts->probe, contexts->handler + offset)
                        : 0;
    return copy == address ? 0 : copy;
}

/* A saved register that equals the handler's may have been overwritten already. */
static void forget_overwritten(struct contexts *contexts, const struct cfi_rule *rule, uint64_t cfa)
{
    struct step *step = contexts->step;
    for (uint64_t left = step->caller->known & step->arch->callee_saved; left; left &= left - 1) {
        unsigned slot = (unsigned)__builtin_ctzll(left);
        uint64_t copy = handler_copy_of(contexts, saved_at(rule, slot, cfa));
        uint64_t value;
        if (copy && memory_read_word(step->memory, copy, &value) &&
            value == step->caller->values[slot]) {
            registers_forget(step->caller, slot);
        }
    }
}

/*
 * The return address is overwritten last: with the handler frame's, and then one of the two with
 * the landing pad. Contexts that an earlier exception left on the stack show none of these.
 */
static bool is_installed(struct contexts *contexts, uint64_t return_address, uint64_t copy_address)
{
    const struct step *step = contexts->step;
    uint64_t pad = context_field(contexts, contexts->handler, CONTEXT_RETURN_ADDRESS);
    uint64_t copy;
    if (!copy_address || !memory_read_word(step->memory, copy_address, &copy)) {
        return false;
    }
    copy = step_strip(step, copy);
    return return_address == copy || return_address == pad || copy == pad;
}

/* Whether the frame points at a copy of its return address further up the stack. */
static bool points_at_copy(struct contexts *contexts, uint64_t cfa, uint64_t return_address)
{
    const struct step *step = contexts->step;
    for (uint64_t at = registers_get(step->callee, step->arch->sp); at < cfa;
         at += contexts->word) {
        uint64_t address = probe_word(&contexts->probe, at);
        uint64_t value;
        if (address > cfa + LINK_AREA && address - cfa < HANDLER_DISTANCE_LIMIT &&
            memory_read_word(step->memory, address, &value) &&
            step_strip(step, value) == return_address) {
            return true;
        }
    }
    return false;
}

enum step_result exceptions_step(const struct cfi_rule *rule, struct step *step,
                                 struct frame *frame)
{
    const struct arch *arch = step->arch;
    if (rule->delivery == DELIVERY_LEAVING) {
        return step_fail(step, END_STACK_SWITCH);
    }
    enum step_result result = cfi_apply(rule, step, frame);
    if (result != STEP_CALLER) {
        return result;
    }
    uint64_t cfa = step->caller->values[arch->sp];
    struct contexts contexts = {step, {step->memory, false}, .word = arch->encoding.word_size};
    find_contexts(&contexts, rule, cfa);
    /* Until they are set up, the frame holds what an earlier exception left there. */
    uint64_t return_place = saved_at(rule, rule->return_slot, cfa);
    if (find_word(&contexts, contexts.own, contexts.array_size, return_place) ==
        contexts.array_size) {
        return STEP_CALLER;
    }
    uint64_t original = context_field(&contexts, contexts.own, CONTEXT_RETURN_ADDRESS);
    uint64_t return_address = step_strip(step, step->caller->values[arch->pc]);
    /* While the context is being set up, it holds an address in this function. */
    bool changed = return_address != original &&
                   (original < step->function_start || original > step->function_end);
    if (!contexts.handler) {
        /* It is not set up yet, or has crossed a signal frame, which saves every register. */
        return changed && points_at_copy(&contexts, cfa, return_address)
                   ? step_fail(step, END_STACK_SWITCH)
                   : STEP_CALLER;
    }
    uint64_t copy = handler_copy_of(&contexts, return_place);
    if (!changed || !is_installed(&contexts, return_address, copy)) {
        forget_overwritten(&contexts, rule, cfa);
        return STEP_CALLER;
    }
    /* The frames in between are dead, and the registers that would lead through them are gone. */
    registers_set(step->caller, arch->pc,
                  context_field(&contexts, contexts.handler, CONTEXT_RETURN_ADDRESS));
    registers_set(step->caller, arch->sp,
                  context_field(&contexts, contexts.handler, CONTEXT_CFA) +
                      context_field(&contexts, contexts.handler, CONTEXT_ARGUMENTS_SIZE));
    step->caller_interrupted = step->skipped_frames = true;
    return contexts.probe.failed ? step_fail(step, END_NOT_CAPTURED) : STEP_CALLER;
}
