#include "unwind/compact.h"

#include "arch/analysis/analysis.h"
#include "unwind/cfi_lookup.h"
#include "unwind/compact_encoding.h"
#include "unwind/macos.h"

static bool same_frame(const struct arch *arch, const struct registers *left,
                       const struct registers *right)
{
    return registers_get(left, arch->pc) == registers_get(right, arch->pc) &&
           registers_get(left, arch->sp) == registers_get(right, arch->sp) &&
           (!registers_has(right, arch->fp) ||
            registers_get(left, arch->fp) == registers_get(right, arch->fp));
}

/*
 * The table describes a function's body. An interrupted one may be in its prologue or epilogue,
 * which only its instructions can tell, so they decide wherever they disagree with the table.
 */
static enum step_result step_interrupted(struct target *target, const struct module *module,
                                         const struct cfi_rule *rule, struct step *step,
                                         struct frame *frame)
{
    struct registers caller = *step->caller;
    struct step by_instructions = *step;
    by_instructions.caller = &caller;
    by_instructions.memo = NULL; /* it belongs to an earlier frame's site */
    struct function function;
    if (target_function_at(target, module, frame->pc, &function)) {
        by_instructions.function_start = function.start;
        by_instructions.function_end = function.end;
    }
    enum step_result result = cfi_apply(rule, step, frame);
    if (analysis_step(&by_instructions) != STEP_CALLER ||
        (result == STEP_CALLER && same_frame(step->arch, step->caller, &caller))) {
        return result;
    }
    *step->caller = caller;
    step->end = NULL;
    step->via = "instructions";
    frame->cfa_register = CFA_UNKNOWN;
    return STEP_CALLER;
}

/* Compilers for Apple's systems describe only the body in DWARF, too. */
static enum step_result step_interrupted_by_dwarf(struct target *target,
                                                  const struct module *module, uint64_t fde_address,
                                                  struct step *step, struct frame *frame)
{
    CLEANUP(cfi_lookup_deinit) struct cfi_lookup lookup = {.target = target};
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct cfi_program program;
    const struct cfi_rule *rule =
        cfi_lookup_read(&lookup, fde_address, frame->pc, &program) == CFI_FOUND
            ? cfi_rule_at(step->arch, &program, frame->pc, &arena)
            : NULL;
    if (!rule || rule->signal_frame) {
        return STEP_DECLINED;
    }
    step->via = "cfi";
    return step_interrupted(target, module, rule, step, frame);
}

enum step_result compact_unwind_step(struct target *target, const struct module *module,
                                     struct step *step, struct frame *frame, uint64_t *fde_address)
{
    *fde_address = 0;
    enum step_result result = macos_system_step(target, module, step, frame);
    if (result != STEP_DECLINED) {
        return result;
    }
    struct compact_entry entry;
    enum compact_lookup lookup =
        compact_table_find(step->memory, module, frame_lookup_address(frame), &entry);
    if (lookup != COMPACT_FOUND) {
        return lookup == COMPACT_DAMAGED ? step_fail(step, END_BAD_UNWIND_INFO) : STEP_DECLINED;
    }
    union compact_rule decoded;
    uint32_t dwarf_offset;
    switch (compact_decode(step->arch, step->memory, &entry, &decoded, &dwarf_offset)) {
    case COMPACT_RULE:
        return step->interrupted ? step_interrupted(target, module, &decoded.rule, step, frame)
                                 : cfi_apply(&decoded.rule, step, frame);
    case COMPACT_DWARF:
        /* Some linkers leave the offset zero, and then the FDE has to be searched for. */
        if (dwarf_offset != 0 && dwarf_offset < module->eh_frame.size) {
            *fde_address = module->eh_frame.address + dwarf_offset;
        }
        return *fde_address && step->interrupted
                   ? step_interrupted_by_dwarf(target, module, *fde_address, step, frame)
                   : STEP_DECLINED;
    case COMPACT_NO_CODE:
        return step_fail(step, END_NOT_CAPTURED);
    case COMPACT_INVALID:
        return step_fail(step, END_BAD_UNWIND_INFO);
    case COMPACT_NOTHING:
        break;
    }
    return STEP_DECLINED;
}
