/* The input is four bytes of choices, then memory that serves as both stack and code. */
#include "arch/analysis/analysis.h"
#include "arch/arch.h"
#include "fuzz.h"
#include "unit/check.h"

enum { BASE = 0x10000, FRAME_POINTER = BASE + 64, SIZE_LIMIT = 4 * KIB };
enum choice { CHOICE_INTERRUPTED = 1, CHOICE_BOUNDS = 2, CHOICE_ALL_REGISTERS = 4 };

/* The caller, or no registers. */
static struct registers try_method(enum step_result (*method)(struct step *), struct step step)
{
    struct registers caller = {0};
    step.caller = &caller;
    enum step_result result = method(&step);
    CHECK(result != STEP_FAILED || step.end);
    CHECK(result != STEP_CALLER ||
          (registers_has(&caller, step.arch->pc) && registers_has(&caller, step.arch->sp)));
    return result == STEP_CALLER ? caller : (struct registers){0};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"x86_64", "i386", "aarch64", "powerpc", "ppc64le"};
    struct cursor input = cursor_over((struct bytes){data, size}, LITTLE_ENDIAN_64);
    const struct arch *arch = arch_by_name(names[cursor_u8(&input) % COUNT_OF(names)]);
    unsigned choices = cursor_u8(&input);
    uint64_t offset = cursor_u16(&input);
    struct bytes bytes = cursor_bytes(&input, min_u64(cursor_left(&input), SIZE_LIMIT));
    if (bytes.size == 0) {
        return 0;
    }

    uint64_t pc = BASE + offset % bytes.size;
    struct registers callee = {0};
    for (unsigned slot = 0; slot < arch->register_count && (choices & CHOICE_ALL_REGISTERS);
         slot++) {
        registers_set(&callee, slot, slot == arch->fp ? FRAME_POINTER : BASE + 4 * slot);
    }
    registers_set(&callee, arch->sp, BASE);
    registers_set(&callee, arch->pc, pc);
    struct memory memory = memory_of_bytes(BASE, bytes, arch->encoding);
    struct mapping code = {BASE, BASE + bytes.size, .flags = MAPPING_EXECUTE};
    const struct memo *memo = NULL;
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct step step = {
        .memo = &memo,
        .memo_arena = &arena,
        .arch = arch,
        .memory = &memory,
        .mappings = &(struct mappings){&code, 1, 1},
        .callee = &callee,
        .interrupted = choices & CHOICE_INTERRUPTED,
        .function_start = choices & CHOICE_BOUNDS ? align_down(pc - 1, 256) : 0,
        .function_end = choices & CHOICE_BOUNDS ? code.end : 0,
    };
    struct registers analyzed = try_method(analysis_step, step);
    struct registers recalled = memo ? try_method(analysis_step, step) : analyzed;
    CHECK_EQUAL(recalled.known, analyzed.known);
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        CHECK_EQUAL(registers_get(&recalled, slot), registers_get(&analyzed, slot));
    }
    try_method(arch->step_signal, step);
    try_method(arch->step_frame_pointer, step);
    arch->saved_vector_registers(&step);
    analysis_never_returns(&step, step.function_start, step.function_end);
    return 0;
}
