/*
 * From builtins-ARCH.cc in src/builtins, macro-assembler-ARCH.cc in src/codegen, and
 * frame-constants-ARCH.h in src/execution: V8 10.2 to 14.6 for x64, and to 13.6 for arm64.
 */
#include "runtime/v8/machine.h"

#include "arch/stubs.h"
#include "runtime/peek.h"
#include "runtime/v8/v8.h"

#define CODE(text)                                                                                 \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

/* push rbp; mov rbp, rsp */
static const char x86_enter_frame[] = "\x55\x48\x89\xe5";

static int x86_words_pushed(struct memory *memory, const struct frame *frame)
{
    enum { RETURN = 0xc3, RETURN_AND_POP = 0xc2 };
    size_t size = strlen(x86_enter_frame);
    uint64_t opcode = peek_unsigned(memory, frame->pc, 1);
    if (opcode == RETURN || opcode == RETURN_AND_POP ||
        memory_equals(memory, frame->pc, x86_enter_frame, size)) {
        return 0;
    }
    bool has_pushed = memory_equals(memory, frame->pc - 1, x86_enter_frame, size) &&
                      peek_word(memory, frame->sp) == frame->fp;
    return has_pushed ? 1 : V8_MAY_HAVE_FRAME;
}

#define ARM_PUSH_LINK 0xa9bf7bfdU  /* stp fp, lr, [sp, #-16]! */
#define ARM_STORE_LINK 0xa9017bfdU /* stp fp, lr, [sp, #16] */
#define ARM_POP_LINK 0xa8c17bfdU   /* ldp fp, lr, [sp], #16 */
#define ARM_SET_FP 0x910003fdU     /* mov fp, sp */
#define ARM_RAISE_FP 0x910043fdU   /* add fp, sp, #16 */
#define ARM_RETURN 0xd65f03c0U

/* b and bl; or br, blr and ret. */
static bool arm_always_branches(uint64_t instruction)
{
    return (instruction & 0x7c000000) == 0x14000000 || (instruction & 0xfe000000) == 0xd6000000;
}

static int arm_words_pushed(struct memory *memory, const struct frame *frame)
{
    enum { SIZE = 4, EPILOGUE_LIMIT = 12 * SIZE };
    uint64_t next = peek_unsigned(memory, frame->pc, SIZE);
    if (next == ARM_RETURN || next == ARM_PUSH_LINK || next == ARM_STORE_LINK ||
        next == ARM_SET_FP || next == ARM_RAISE_FP) {
        return 0;
    }
    for (uint64_t distance = SIZE; distance <= EPILOGUE_LIMIT; distance += SIZE) {
        uint64_t earlier = peek_unsigned(memory, frame->pc - distance, SIZE);
        if (earlier == ARM_POP_LINK) {
            return 0;
        }
        if (arm_always_branches(earlier)) {
            break;
        }
    }
    return V8_MAY_HAVE_FRAME;
}

static bool arm_is_linker_stub(struct memory *memory, uint64_t pc)
{
    enum { STUB_SIZE = 16 };
    for (uint64_t start = pc; pc - start < STUB_SIZE; start -= stubs_aarch64.alignment) {
        uint8_t code[STUB_SIZE];
        if (stubs_aarch64.plt_slot(memory_cursor(memory, start, code, sizeof(code)), start, 0)) {
            return true;
        }
    }
    return false;
}

static const struct v8_machine machines[] = {
    {
        .arch = "x86_64",
        .words_pushed_without_frame = x86_words_pushed,
        .enter_frame = CODE(x86_enter_frame),
        .leave_frame = CODE("\x48\x8b\xe5\x5d"),                     /* mov rsp, rbp; pop rbp */
        .after_new_deoptimizer = CODE("\x8f\x83\x88\0\0\0\x8f\x83"), /* pop [rbx + 136]; pop ... */
        .after_output_frames = CODE("\x58\x48\x8b\x60"), /* pop rax; mov rsp, [rax...] */
        .aligns_stack_for_calls = true,
    },
    {
        .arch = "aarch64",
        .words_pushed_without_frame = arm_words_pushed,
        .is_linker_stub = arm_is_linker_stub,
        .enter_frame = CODE("\xfd\x03\x00\x91"), /* mov fp, sp */
        .baseline_enters_frame = true,
        .saved_above_entry = 18 * V8_WORD,
        .mutex_excess = 8,
        /* add x1, x1, #16; ldp x2, x3, [x16] */
        .after_new_deoptimizer = CODE("\x21\x40\x00\x91\x02\x0e\x40\xa9"),
        .after_output_frames = CODE("\xe4\x7f\xc1\xa8"), /* ldp x4, xzr, [sp], #16 */
    },
};

const struct v8_machine *v8_machine_of(const struct arch *arch)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        if (strcmp(machines[i].arch, arch->name) == 0) {
            return &machines[i];
        }
    }
    return NULL;
}
