/* Every call-frame operation, with the results that DWARF 5 section 6.4.2 gives it. */
#include "unwind/cfi.h"
#include "check.h"
#include "helpers/sample_step.h"
#include "unwind/dwarf_constants.h"

enum { RBX = 3, RBP = 6, RSP = 7, RIP = 16, START = 0x400, WORD = 8, UNKNOWN = 0 };
enum { SP = SAMPLE_STACK + RSP * WORD, FP = SAMPLE_STACK + RBP * WORD, CFA = SP + WORD };

#define CODE(...) ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
/* After the instructions, at START + offset, the caller's register has this value. */
#define GIVES(offset, slot, expected, ...)                                                         \
    CHECK_EQUAL(caller_register(CODE(__VA_ARGS__), offset, slot), expected)

static struct arena arena;
static struct sample_step sample;

static const struct cfi_rule *rule_at(struct bytes instructions, uint64_t offset)
{
    static const uint8_t at_entry[] = {DW_CFA_def_cfa, RSP, WORD, DW_CFA_offset | RIP, 1};
    struct cfi_program program = {
        .initial_instructions = {at_entry, sizeof(at_entry)},
        .instructions = instructions,
        .start = START,
        .code_alignment = 2,
        .data_alignment = -WORD,
        .return_column = RIP,
        .pointer_encoding = DW_EH_PE_udata2,
    };
    return cfi_rule_at(sample_step_init(&sample)->arch, &program, START + offset, &arena);
}

static enum step_result apply(struct bytes instructions, uint64_t offset)
{
    const struct cfi_rule *rule = rule_at(instructions, offset);
    CHECK(rule != NULL);
    registers_set(&sample.caller, RBX, 1);
    return cfi_apply(rule, &sample.step, &(struct frame){0});
}

static uint64_t caller_register(struct bytes instructions, uint64_t offset, unsigned slot)
{
    CHECK_EQUAL(apply(instructions, offset), STEP_CALLER);
    return registers_get(&sample.caller, slot);
}

static void locations(void)
{
    GIVES(5, RSP, CFA, DW_CFA_advance_loc | 3, DW_CFA_def_cfa_offset, 16);
    GIVES(6, RSP, SP + 16, DW_CFA_advance_loc | 3, DW_CFA_def_cfa_offset, 16);
    GIVES(199, RSP, CFA, DW_CFA_advance_loc1, 100, DW_CFA_def_cfa_offset, 16);
    GIVES(512, RSP, SP + 16, DW_CFA_advance_loc2, 0, 1, DW_CFA_def_cfa_offset, 16);
    GIVES(512, RSP, SP + 16, DW_CFA_advance_loc4, 0, 1, 0, 0, DW_CFA_def_cfa_offset, 16);
    GIVES(0xff, RSP, CFA, DW_CFA_set_loc, 0, 5, DW_CFA_def_cfa_offset, 16);
    GIVES(0x100, RSP, SP + 16, DW_CFA_set_loc, 0, 5, DW_CFA_def_cfa_offset, 16);
}

static void frame_addresses(void)
{
    GIVES(0, RIP, SAMPLE_VALUE + RSP, DW_CFA_nop, DW_CFA_GNU_args_size, 9, DW_CFA_GNU_window_save);
    GIVES(0, RSP, FP + 32, DW_CFA_def_cfa, RBP, 32);
    GIVES(0, RSP, FP + 16, DW_CFA_def_cfa_sf, RBP, 0x7e);
    GIVES(0, RSP, FP + WORD, DW_CFA_def_cfa_register, RBP);
    GIVES(0, RSP, SP + 24, DW_CFA_def_cfa_offset_sf, 0x7d);
    GIVES(0, RSP, FP + 40, DW_CFA_def_cfa_expression, 2, DW_OP_breg6, 40);
    GIVES(0, RSP, CFA, DW_CFA_def_cfa_expression, 2, DW_OP_breg6, 40, DW_CFA_def_cfa_register, RSP);
    GIVES(0, RSP, CFA, DW_CFA_remember_state, DW_CFA_def_cfa, RBP, 32, DW_CFA_restore_state);
}

static void register_rules(void)
{
    GIVES(0, RBX, SAMPLE_VALUE + RSP - 1, DW_CFA_offset | RBX, 2);
    GIVES(0, RBX, SAMPLE_VALUE + RSP - 1, DW_CFA_offset_extended, RBX, 2);
    GIVES(0, RBX, SAMPLE_VALUE + RSP + 2, DW_CFA_offset_extended_sf, RBX, 0x7f);
    GIVES(0, RBX, SAMPLE_VALUE + RSP + 2, DW_CFA_GNU_negative_offset_extended, RBX, 1);
    GIVES(0, RBX, CFA - 16, DW_CFA_val_offset, RBX, 2);
    GIVES(0, RBX, CFA + WORD, DW_CFA_val_offset_sf, RBX, 0x7f);
    GIVES(0, RBX, FP, DW_CFA_register, RBX, RBP);
    GIVES(0, RBX, SAMPLE_VALUE + RSP + 2, DW_CFA_expression, RBX, 2, DW_OP_plus_uconst, WORD);
    GIVES(0, RBX, CFA + 1, DW_CFA_val_expression, RBX, 2, DW_OP_plus_uconst, 1);
    GIVES(0, RBX, UNKNOWN, DW_CFA_undefined, RBX);
    GIVES(0, RBX, 1, DW_CFA_offset | RBX, 2, DW_CFA_same_value, RBX);
    GIVES(0, RBX, 1, DW_CFA_offset | RBX, 2, DW_CFA_restore | RBX);
    GIVES(0, RBX, 1, DW_CFA_remember_state, DW_CFA_offset | RBX, 2, DW_CFA_restore_state);
    GIVES(0, RIP, SAMPLE_VALUE + RSP, DW_CFA_undefined, RIP, DW_CFA_restore_extended, RIP);
    GIVES(0, RSP, FP, DW_CFA_register, RSP, RBP);
    GIVES(0, RBX, 1, DW_CFA_offset_extended, 100, 2); /* a vector register */
}

int main(void)
{
    locations();
    frame_addresses();
    register_rules();
    CHECK_EQUAL(apply(CODE(DW_CFA_undefined, RIP), 0), STEP_ROOT);
    CHECK_EQUAL(apply(CODE(DW_CFA_same_value, RIP), 0), STEP_FAILED);
    CHECK(!rule_at(CODE(DW_CFA_restore_state), 0));
    CHECK(!rule_at(CODE(DW_CFA_def_cfa, RSP), 0));
    CHECK(!rule_at(CODE(DW_CFA_lo_user, 0), 0));
    arena_deinit(&arena);
    return 0;
}
