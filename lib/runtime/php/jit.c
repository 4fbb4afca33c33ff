/*
 * The opcache's JIT code has no unwind tables. execute_ex jumps to it, so it runs in that
 * function's frame, and is unwound by the rule for that function's body.
 */
#include "base/text.h"
#include "runtime/php/php.h"
#include "unwind/cfi_lookup.h"

enum { RULE_SAMPLES = 4, OPCODE_CALL = 0xe8, CALL_SIZE = 5, WORD = 8 };
/* A trace's exit saves all registers below the frame, and other stubs save a few. */
enum { EXTRA_STACK_LIMIT = 512 };

/* The opcache shares its memory between processes, as other JITs, such as PCRE's, do not. */
static void find_sharing(struct target *target, UNUSED const struct module *module, void *address,
                         struct buffer *value)
{
    const struct mapping *mapping =
        mappings_find(&target->snapshot->mappings, *(const uint64_t *)address);
    if (mapping && ((mapping->flags & MAPPING_SHARED) ||
                    (mapping->path && text_starts_with(mapping->path, "/dev/zero")))) {
        buffer_append_char(value, 1);
    }
}

/* While the JIT compiles, its code is not executable, and so a stream lists no mapping for it. */
static bool is_in_opcache(const struct php *php, uint64_t address)
{
    const struct snapshot *snapshot = php->target->snapshot;
    if (snapshot_find_module(snapshot, address)) {
        return false;
    }
    const struct mapping *mapping = mappings_find(&snapshot->mappings, address);
    uint64_t start = mapping && (mapping->flags & MAPPING_EXECUTE)
                         ? mapping->start
                         : align_down(address, MEMORY_PAGE_SIZE);
    return target_fact_at(php->target, php->module, "php.jit", start, find_sharing, &start).size >
           0;
}

/* A place in the body may be in an epilogue, so the largest frame of several places counts. */
static const struct cfi_rule *find_loop_rule(struct php *php)
{
    CLEANUP(cfi_lookup_deinit) struct cfi_lookup lookup = {.target = php->target};
    struct extent body = php->loop.body;
    struct cfi_program program;
    const struct cfi_rule *best = NULL;
    if (cfi_lookup_find(&lookup, php->module, body.address, &program) != CFI_FOUND) {
        return NULL;
    }
    for (unsigned i = 1; i <= RULE_SAMPLES; i++) {
        const struct cfi_rule *rule =
            cfi_rule_at(php->target->arch, &program,
                        body.address + body.size / (RULE_SAMPLES + 1) * i, &php->arena);
        best = rule && (!best || rule->cfa.offset > best->cfa.offset) ? rule : best;
    }
    return best;
}

/* Most callers go through the pointer zend_execute_ex. */
static bool may_have_called_loop(const struct php *php, const struct step *step, uint64_t address)
{
    if (!snapshot_find_module(php->target->snapshot, address) ||
        !mappings_is_code(step->mappings, address) ||
        step->arch->follows_call(step->memory, address) != VERDICT_YES) {
        return false;
    }
    int64_t distance = sign_extend(peek_unsigned(step->memory, address - CALL_SIZE + 1, 4), 32);
    return peek_unsigned(step->memory, address - CALL_SIZE, 1) != OPCODE_CALL ||
           address + (uint64_t)distance == php->loop.body.address;
}

enum step_result php_jit_step(void *state, struct step *step, struct frame *frame)
{
    struct php *php = state;
    if (!is_in_opcache(php, frame_lookup_address(frame))) {
        return STEP_DECLINED;
    }
    php->loop_rule = php->loop_rule ? php->loop_rule : find_loop_rule(php);
    const struct arch *arch = step->arch;
    struct registers callee = *step->callee;
    for (uint64_t extra = 0; php->loop_rule && extra <= EXTRA_STACK_LIMIT; extra += WORD) {
        struct registers caller = *step->caller;
        struct step trial = *step;
        struct frame scratch = *frame;
        trial.callee = &callee;
        trial.caller = &caller;
        registers_set(&callee, arch->sp, frame->sp + extra);
        if (cfi_apply(php->loop_rule, &trial, &scratch) == STEP_CALLER &&
            may_have_called_loop(php, step, registers_get(&caller, arch->pc))) {
            *step->caller = caller;
            frame->kind = KIND_STUB;
            frame->detail = PHP_JIT_FRAME;
            return STEP_CALLER;
        }
    }
    return STEP_DECLINED;
}

bool php_jit_is_code(void *state, uint64_t address)
{
    const struct php *php = state;
    return is_in_opcache(php, address) &&
           php->target->arch->follows_call(php->target->memory, address + 1) == VERDICT_YES;
}
