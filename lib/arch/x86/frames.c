#include "arch/x86/frames.h"

enum {
    CALL_RELATIVE = 0xe8,
    CALL_RELATIVE_SIZE = 5,
    GROUP_5 = 0xff, /* with CALL_INDIRECT in the middle bits of the next byte */
    CALL_INDIRECT = 2,
    CALL_SIZE_LIMIT = 7,
    PUSH_FRAME_POINTER = 0x55,
    RETURN = 0xc3,
    RETURN_AND_POP = 0xc2,
    REX_WIDE = 0x48,
    BRANCH_TARGET_SIZE = 4, /* endbr32 and endbr64 */
};

/* The size of the indirect call that starts at `code`, or zero. Three bytes are there to read. */
static size_t indirect_call_size(const uint8_t *code)
{
    enum { HAS_INDEX = 4, NO_BASE = 5, IN_REGISTER = 3 };
    unsigned mode = code[1] >> 6;
    unsigned base = code[1] & 7U;
    if (code[0] != GROUP_5 || ((code[1] >> 3) & 7) != CALL_INDIRECT) {
        return 0;
    }
    if (mode == IN_REGISTER) {
        return 2;
    }
    size_t size = base == HAS_INDEX ? 3 : 2;
    base = base == HAS_INDEX ? code[2] & 7U : base;
    return size + (mode == 1 ? 1 : mode == 2 || base == NO_BASE ? 4 : 0);
}

enum verdict x86_follows_call(struct memory *memory, uint64_t address)
{
    /* A call at the very start of a mapping has fewer bytes before its end. */
    uint8_t code[CALL_SIZE_LIMIT + 1] = {0};
    enum memory_status status =
        memory_fetch(memory, address - CALL_SIZE_LIMIT, code, CALL_SIZE_LIMIT);
    size_t in_page = address % MEMORY_PAGE_SIZE;
    if (status == MEMORY_UNMAPPED && in_page > 0 && in_page < CALL_SIZE_LIMIT) {
        status = memory_fetch(memory, address - in_page, code + CALL_SIZE_LIMIT - in_page, in_page);
    }
    if (status != MEMORY_OK) {
        return status == MEMORY_UNMAPPED ? VERDICT_NO : VERDICT_UNKNOWN;
    }
    for (size_t size = 2; size <= CALL_SIZE_LIMIT; size++) {
        if (indirect_call_size(code + CALL_SIZE_LIMIT - size) == size) {
            return VERDICT_YES;
        }
    }
    return code[CALL_SIZE_LIMIT - CALL_RELATIVE_SIZE] == CALL_RELATIVE ? VERDICT_YES : VERDICT_NO;
}

static const uint8_t *past_branch_target(const uint8_t *code)
{
    bool marked = memcmp(code, "\xf3\x0f\x1e", 3) == 0 && (code[3] & 0xfe) == 0xfa;
    return marked ? code + BRANCH_TARGET_SIZE : code;
}

/* Whether `code` starts with a move between whole registers, in either of its two forms. */
static bool is_move(const uint8_t *code, struct encoding encoding, const char *store,
                    const char *load)
{
    if (encoding.word_size == sizeof(uint64_t) && *code++ != REX_WIDE) {
        return false;
    }
    return memcmp(code, store, 2) == 0 || memcmp(code, load, 2) == 0;
}

static bool sets_frame_pointer(const uint8_t *code, struct encoding encoding)
{
    return is_move(code, encoding, "\x89\xe5", "\x8b\xec");
}

bool x86_is_fiber_root(struct memory *memory, uint64_t address)
{
    /* Boost.Context's trampoline pushes the address after it, and jumps through rbx. */
    static const uint8_t boost_trampoline[] = {PUSH_FRAME_POINTER, GROUP_5, 0xe3};
    if (memory_equals(memory, address - sizeof(boost_trampoline), boost_trampoline,
                      sizeof(boost_trampoline))) {
        return true;
    }
    /* glibc's __start_context finds the next context through rbx, and starts by moving it to sp. */
    uint8_t code[CODE_AROUND_PC];
    if (!memory_read(memory, address, code, sizeof(code))) {
        return false;
    }
    const uint8_t *first = past_branch_target(code);
    return memory->encoding.word_size == sizeof(uint64_t)
               ? is_move(first, memory->encoding, "\x89\xdc", "\x8b\xe3")
               : memcmp(first, "\x8d\x24\x9c", 3) == 0;
}

/* struct _fpx_sw_bytes, in arch/x86/include/uapi/asm/sigcontext.h of Linux 6.1. */
struct extent x86_saved_vector_registers(struct memory *memory, uint64_t fpstate_address,
                                         unsigned fsave_size)
{
    enum { FXSAVE_SIZE = 512, SOFTWARE_BYTES = 464, XSTATE_MAGIC = 0x46505853 };
    struct probe probe = {.memory = memory};
    uint64_t state = probe_word(&probe, fpstate_address);
    uint64_t software = state + fsave_size + SOFTWARE_BYTES;
    uint64_t size = probe_u32(&probe, software) == XSTATE_MAGIC
                        ? probe_u32(&probe, software + sizeof(uint32_t))
                        : fsave_size + FXSAVE_SIZE;
    return (struct extent){state, probe.failed ? 0 : size};
}

/* Whether the function has pointed the frame pointer at its own frame by the time it reaches pc. */
static enum verdict frame_is_linked(struct step *step, uint64_t pc)
{
    enum { PATTERN_SIZE = 4 };
    uint8_t code[CODE_AT_FUNCTION_START];
    if (!step->function_start ||
        !memory_read(step->memory, step->function_start, code, sizeof(code))) {
        return VERDICT_UNKNOWN;
    }
    for (size_t offset = 0;
         offset + PATTERN_SIZE <= sizeof(code) && step->function_start + offset < pc; offset++) {
        /* Go makes room first, and then points at the saved pointer: lea n(%rsp), %rbp. */
        bool takes_address = code[offset] == REX_WIDE && code[offset + 1] == 0x8d &&
                             (code[offset + 2] & 0x3f) == 0x2c && code[offset + 3] == 0x24;
        if (takes_address || sets_frame_pointer(code + offset, step->arch->encoding)) {
            return VERDICT_YES;
        }
    }
    return VERDICT_NO;
}

static bool holds_return_address(struct step *step, uint64_t address)
{
    uint64_t value;
    return memory_read_word(step->memory, address, &value) &&
           mappings_is_code(step->mappings, value) &&
           x86_follows_call(step->memory, value) == VERDICT_YES;
}

/* Steps over a saved frame pointer at `address`, and the return address above it. */
static enum step_result pop_frame(struct step *step, uint64_t address)
{
    const struct arch *arch = step->arch;
    uint64_t word = arch->encoding.word_size;
    step->caller->known = 0;
    registers_set(step->caller, arch->sp, address + 2 * word);
    return step_restore(step, arch->fp, address) && step_restore(step, arch->pc, address + word)
               ? STEP_CALLER
               : STEP_FAILED;
}

/* Prologues, epilogues and leaves, where the frame pointer is still, or again, the caller's. */
static enum step_result step_unlinked(struct step *step, uint64_t pc, enum verdict linked)
{
    const struct arch *arch = step->arch;
    uint64_t sp = registers_get(step->callee, arch->sp);
    uint8_t code[CODE_AROUND_PC] = {0};
    memory_read(step->memory, pc, code, sizeof(code));
    const uint8_t *next = past_branch_target(code);
    bool starts_prologue =
        next[0] == PUSH_FRAME_POINTER && sets_frame_pointer(next + 1, arch->encoding);
    if (starts_prologue || code[0] == RETURN || code[0] == RETURN_AND_POP ||
        pc == step->function_start) {
        return arch_step_at_entry(step);
    }
    uint64_t saved;
    bool just_pushed = linked != VERDICT_YES && memory_read_word(step->memory, sp, &saved) &&
                       saved == registers_get(step->callee, arch->fp) &&
                       holds_return_address(step, sp + arch->encoding.word_size);
    if (just_pushed && (linked == VERDICT_NO || sets_frame_pointer(code, arch->encoding))) {
        return pop_frame(step, sp);
    }
    if (holds_return_address(step, sp)) {
        if (linked == VERDICT_NO) {
            return arch_step_at_entry(step);
        }
        /* Either a stale word in this frame, or a path on which the frame is not up. */
        step->skipped_frames = true;
    }
    return STEP_DECLINED;
}

enum step_result x86_step_frame_pointer(struct step *step)
{
    const struct arch *arch = step->arch;
    uint64_t pc = registers_get(step->callee, arch->pc);
    enum verdict linked = frame_is_linked(step, pc);
    enum step_result result = step->interrupted ? step_unlinked(step, pc, linked) : STEP_DECLINED;
    if (result != STEP_DECLINED) {
        return result;
    }
    uint64_t fp = registers_get(step->callee, arch->fp);
    if (fp % arch->encoding.word_size != 0 || fp < registers_get(step->callee, arch->sp)) {
        return step_fail(step, END_BAD_FRAME_POINTER);
    }
    /* If this function keeps no frame pointer, the chain leads past its caller. */
    step->skipped_frames |= linked == VERDICT_NO;
    return pop_frame(step, fp);
}
