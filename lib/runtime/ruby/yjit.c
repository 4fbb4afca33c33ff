/*
 * YJIT's code has no unwind tables and no frame pointer. C enters it by an indirect call, it pushes
 * three registers, and its methods jump to one another. Around some calls it pushes more.
 */
#include "arch/arch.h"
#include "runtime/ruby/ruby.h"

/* By their DWARF numbers, as yjit/src/codegen.rs pushes them: frame, context, stack pointer. */
enum { DWARF_RBX = 3, DWARF_R12 = 12, DWARF_R13 = 13 };
static const uint8_t pushed[] = {DWARF_R13, DWARF_R12, DWARF_RBX};

enum { PUSH_LIMIT = 24, FRAME_PUSH_SIZE = 64 };
/* call *%reg is ff d0 to ff d7. */
enum { INDIRECT_CALL = 0xd0ff, INDIRECT_CALL_MASK = 0xf8ff, INDIRECT_CALL_SIZE = 2 };

static bool is_entry(const struct ruby *ruby, const struct step *step, uint64_t address)
{
    return address > ruby->module->start && address < ruby->module->end &&
           (peek_unsigned(step->memory, address - INDIRECT_CALL_SIZE, INDIRECT_CALL_SIZE) &
            INDIRECT_CALL_MASK) == INDIRECT_CALL;
}

static bool is_context(const struct ruby *ruby, uint64_t context)
{
    struct memory *memory = ruby->heap.memory;
    uint64_t thread = peek_word(memory, context + ruby->layout.context.thread);
    return thread && peek_word(memory, thread + ruby->layout.thread.vm) == ruby->heap.vm;
}

static enum step_result step_out(struct step *step, uint64_t slot, size_t depth)
{
    const struct arch *arch = step->arch;
    /* On the way in or out, a register that is not on the stack has the caller's value. */
    for (size_t i = 0; i < min_u64(depth, COUNT_OF(pushed)); i++) {
        if (!step_restore(step, arch->slot_of_dwarf(pushed[i]), slot - (i + 1) * RUBY_WORD)) {
            return STEP_FAILED;
        }
    }
    registers_set(step->caller, arch->sp, slot + RUBY_WORD);
    return step_restore(step, arch->pc, slot) ? STEP_CALLER : STEP_FAILED;
}

enum step_result ruby_jit_step(void *state, struct step *step, struct frame *frame)
{
    const struct ruby *ruby = state;
    const struct snapshot *snapshot = ruby->target->snapshot;
    if (snapshot_find_module(snapshot, frame_lookup_address(frame))) {
        return STEP_DECLINED;
    }
    /* r12 holds the context, which tells this code from other generated code, but at its ends. */
    bool has_context =
        is_context(ruby, registers_get(step->callee, step->arch->slot_of_dwarf(DWARF_R12)));
    size_t limit = has_context ? PUSH_LIMIT : step->interrupted ? COUNT_OF(pushed) + 1 : 0;
    for (size_t depth = step->interrupted ? 0 : COUNT_OF(pushed); depth < limit; depth++) {
        uint64_t slot = frame->sp + depth * RUBY_WORD;
        if (slot == frame->fp) {
            break; /* ZJIT keeps a frame pointer, and so does YJIT for perf */
        }
        if (is_entry(ruby, step, peek_word(step->memory, slot))) {
            frame->kind = KIND_STUB;
            frame->detail = RUBY_JIT_FRAME;
            return step_out(step, slot, depth);
        }
    }
    return STEP_DECLINED;
}

/* While YJIT compiles, the pages that it writes to are not executable. */
bool ruby_jit_is_code(void *state, uint64_t address)
{
    const struct target *target = ((const struct ruby *)state)->target;
    return !snapshot_find_module(target->snapshot, address) &&
           target->arch->follows_call(target->memory, address + 1) == VERDICT_YES;
}

/* yjit_codegen.c, 3.1: the store that makes a frame current, and the last one that a reader needs.
 */
static const struct {
    const char *first, *last;
} frame_pushes[] = {
    /* A method in Ruby: sub $64,%r13; mov %r13,16(%r12), and later its iseq: mov %rax,16(%r13) */
    {"\x49\x83\xed\x40\x4d\x89\x6c\x24\x10", "\x49\x89\x45\x10"},
    /* A method in C: subq $64,16(%r12), and later its environment: mov %rax,32(%rcx) */
    {"\x49\x83\x6c\x24\x10\x40", "\x48\x89\x41\x20"},
};

bool ruby_jit_is_filling_frame(const struct ruby *ruby, const struct stack *stack)
{
    uint8_t code[FRAME_PUSH_SIZE];
    if (ruby->layout.version != 301 || stack->count == 0 ||
        stack->frames[0].detail != RUBY_JIT_FRAME ||
        !memory_read(ruby->heap.memory, stack->frames[0].pc - sizeof(code), code, sizeof(code))) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(frame_pushes); i++) {
        const char *first = frame_pushes[i].first, *last = frame_pushes[i].last;
        const uint8_t *start = memmem(code, sizeof(code), first, strlen(first));
        if (start && !memmem(start, (size_t)(code + sizeof(code) - start), last, strlen(last))) {
            return true;
        }
    }
    return false;
}
