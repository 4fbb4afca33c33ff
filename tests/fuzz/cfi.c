/* The input is read as an .eh_frame section, and as a .debug_frame section. */
#include "fuzz.h"
#include "helpers/sample_step.h"
#include "unwind/cfi_entry.h"

static void run_entry(const struct cfi_entry *entry, struct arena *arena)
{
    struct sample_step sample;
    struct step *step = sample_step_init(&sample);
    struct cfi_program program;
    if (!cfi_entry_parse(entry, step->arch->encoding, &program)) {
        return;
    }
    uint64_t addresses[] = {program.start, program.start + (program.end - program.start) / 2,
                            UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        const struct cfi_rule *rule = cfi_rule_at(step->arch, &program, addresses[i], arena);
        if (rule) {
            cfi_apply(rule, step, &(struct frame){0});
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct memory section = memory_of_bytes(0, (struct bytes){data, size}, LITTLE_ENDIAN_64);
    for (int debug_frame = 0; debug_frame <= 1; debug_frame++) {
        struct cfi_table table = {.memory = &section, .debug_frame = debug_frame};
        struct cfi_entry entry = {.fde.size = 1};
        for (uint64_t offset = 0; entry.fde.size > 0; offset += entry.fde.size) {
            arena_reset(&arena);
            if (cfi_entry_read(&table, offset, &arena, &entry) == CFI_ENTRY_FDE) {
                run_entry(&entry, &arena);
            }
        }
    }
    return 0;
}
