/*
 * call_sites ARCHITECTURE LIBRARY RETURN_ADDRESS: for each line "pc padding start end" of its
 * input, prints the size that the instruction analysis finds for the frame that made the call
 * before pc, or "none". Every word of the stack holds RETURN_ADDRESS, so a wrong size is not caught
 * by luck.
 */
#include "arch/analysis/analysis.h"
#include "arch/arch.h"
#include "base/file.h"
#include "memory/ranges.h"
#include "unit/check.h"

enum { STACK = 0x70000000, STACK_SIZE = 256 * KIB, FIRST_ARGUMENTS = 4 };

static uint8_t stack[STACK_SIZE];

static void fill_stack(struct encoding encoding, uint64_t word)
{
    for (size_t offset = 0; offset < sizeof(stack); offset++) {
        size_t byte = offset % encoding.word_size;
        stack[offset] =
            (uint8_t)(word >> 8 * (encoding.big_endian ? encoding.word_size - 1 - byte : byte));
    }
}

static void analyze(struct step step, char *line)
{
    struct registers callee = {0};
    struct registers caller = {0};
    registers_set(&callee, step.arch->pc, strtoull(line, &line, 0));
    registers_set(&callee, step.arch->sp, STACK + strtoull(line, &line, 0));
    step.function_start = strtoull(line, &line, 0);
    step.function_end = strtoull(line, &line, 0);
    const struct memo *memo = NULL;
    CLEANUP(arena_deinit) struct arena arena = {0};
    step.memo = &memo;
    step.memo_arena = &arena;
    step.callee = &callee;
    step.caller = &caller;
    enum step_result result = analysis_step(&step);
    if (result == STEP_CALLER) {
        printf("%" PRIu64 "\n", caller.values[step.arch->sp] - callee.values[step.arch->sp]);
    } else {
        puts(result == STEP_ROOT ? "root" : "none");
    }
}

int main(int argc, char **argv)
{
    CHECK_EQUAL(argc, FIRST_ARGUMENTS);
    const struct arch *arch = arch_by_name(argv[1]);
    struct bytes file;
    CHECK(arch && file_map(argv[2], &file));
    fill_stack(arch->encoding, strtoull(argv[3], NULL, 0));

    /* In a shared library, code has the same address as offset. */
    struct mapping code = {.end = file.size, .flags = MAPPING_EXECUTE};
    struct mappings mappings = {&code, 1, 1};
    struct ranges ranges;
    ranges_init(&ranges, arch->encoding);
    ranges_add(&ranges, (struct range){0, file.size, RANGE_BYTES, file.data});
    ranges_add(&ranges, (struct range){STACK, sizeof(stack), RANGE_BYTES, stack});
    for (char line[128]; fgets(line, sizeof(line), stdin);) {
        analyze((struct step){.arch = arch, .memory = &ranges.memory, .mappings = &mappings}, line);
    }
    ranges_deinit(&ranges);
    file_unmap(&file);
    return 0;
}
