#include "unwind/scan.h"

/* Past the end of an unknown stack lies the heap, which a snapshot should not take in. */
enum { KNOWN_STACK_REACH = 256 * KIB, UNKNOWN_STACK_REACH = KIB };

enum step_result scan_step(struct step *step, uint64_t stack_top)
{
    const struct arch *arch = step->arch;
    uint64_t word = arch->encoding.word_size;
    uint64_t sp = align_up(registers_get(step->callee, arch->sp), word);
    uint64_t reach =
        stack_top > sp ? min_u64(stack_top - sp, KNOWN_STACK_REACH) : UNKNOWN_STACK_REACH;
    uint64_t value;
    for (uint64_t offset = 0; offset < reach && memory_read_word(step->memory, sp + offset, &value);
         offset += word) {
        value = step_strip(step, value);
        if (mappings_is_code(step->mappings, value) &&
            arch->follows_call(step->memory, value) == VERDICT_YES) {
            /* The frame pointer may well be intact, and lets exact methods take over. */
            step->caller->known &= REGISTER_BIT(arch->fp);
            registers_set(step->caller, arch->pc, value);
            registers_set(step->caller, arch->sp, sp + offset + word);
            step->skipped_frames = true;
            return STEP_CALLER;
        }
    }
    return STEP_DECLINED;
}
