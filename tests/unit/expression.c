/* Every operation, with the results that DWARF 5 section 2.5.1 gives it. */
#include "unwind/expression.h"
#include "check.h"
#include "helpers/sample_step.h"
#include "unwind/dwarf_constants.h"

#define CODE(...) ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
#define GIVES(expected, ...) CHECK_EQUAL(value_of(CODE(__VA_ARGS__)), expected)
#define FAILS(end, ...) CHECK_STRING(end_of(CODE(__VA_ARGS__)), end)
#define MINUS(n) DW_OP_const1s, (uint8_t) - (n)

static uint64_t value_of(struct bytes code)
{
    struct sample_step sample;
    uint64_t value = 0;
    CHECK(expression_evaluate(code, sample_step_init(&sample), NULL, &value));
    return value;
}

static const char *end_of(struct bytes code)
{
    struct sample_step sample;
    uint64_t value;
    CHECK(!expression_evaluate(code, sample_step_init(&sample), NULL, &value));
    return sample.step.end;
}

static void values_and_stack(void)
{
    GIVES(31, DW_OP_lit31, DW_OP_nop);
    GIVES(0xff, DW_OP_const1u, 0xff);
    GIVES(-2, DW_OP_const2s, 0xfe, 0xff);
    GIVES(0x80000001, DW_OP_const4u, 1, 0, 0, 0x80);
    GIVES(0x100000002, DW_OP_const8s, 2, 0, 0, 0, 1, 0, 0, 0);
    GIVES(0x102, DW_OP_addr, 2, 1, 0, 0, 0, 0, 0, 0);
    GIVES(12857, DW_OP_constu, 57 + 0x80, 100);
    GIVES(-129, DW_OP_consts, 0xff, 0x7e);
    GIVES(SAMPLE_STACK + 7 * 8 - 1, DW_OP_breg7, 0x7f);
    GIVES(SAMPLE_STACK + 16 * 8 + 2, DW_OP_bregx, 16, 2);
    GIVES(SAMPLE_VALUE + 3, DW_OP_reg3, DW_OP_deref);
    GIVES(3, DW_OP_regx, 3, DW_OP_deref_size, 1);
    GIVES(4, DW_OP_lit2, DW_OP_dup, DW_OP_plus);
    GIVES(1, DW_OP_lit1, DW_OP_lit2, DW_OP_drop);
    GIVES(1, DW_OP_lit1, DW_OP_lit2, DW_OP_over);
    GIVES(1, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_pick, 2);
    GIVES(1, DW_OP_lit1, DW_OP_lit2, DW_OP_swap);
    GIVES(2, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot);
    GIVES(3, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_drop, DW_OP_drop);
}

static void arithmetic_and_control(void)
{
    GIVES(5, MINUS(5), DW_OP_abs);
    GIVES(-5, DW_OP_lit5, DW_OP_neg);
    GIVES(-6, DW_OP_lit5, DW_OP_not);
    GIVES(8, DW_OP_lit12, DW_OP_lit10, DW_OP_and);
    GIVES(14, DW_OP_lit12, DW_OP_lit10, DW_OP_or);
    GIVES(6, DW_OP_lit12, DW_OP_lit10, DW_OP_xor);
    GIVES(2, DW_OP_lit12, DW_OP_lit10, DW_OP_minus);
    GIVES(120, DW_OP_lit12, DW_OP_lit10, DW_OP_mul);
    GIVES(-3, MINUS(7), DW_OP_lit2, DW_OP_div);
    GIVES(2, DW_OP_lit12, DW_OP_lit10, DW_OP_mod);
    GIVES(140, DW_OP_lit12, DW_OP_plus_uconst, 0x80, 1);
    GIVES(24, DW_OP_lit3, DW_OP_lit3, DW_OP_shl);
    GIVES(UINT64_MAX >> 1, MINUS(1), DW_OP_lit1, DW_OP_shr);
    GIVES(-4, MINUS(8), DW_OP_lit1, DW_OP_shra);
    GIVES(1, MINUS(1), DW_OP_lit0, DW_OP_lt);
    GIVES(0, MINUS(1), DW_OP_lit0, DW_OP_gt);
    GIVES(1, DW_OP_lit1, DW_OP_lit1, DW_OP_le);
    GIVES(1, DW_OP_lit1, DW_OP_lit1, DW_OP_ge);
    GIVES(1, DW_OP_lit1, DW_OP_lit1, DW_OP_eq);
    GIVES(0, DW_OP_lit1, DW_OP_lit1, DW_OP_ne);
    GIVES(1, DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_lit2);
    GIVES(7, DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit2);
    GIVES(2, DW_OP_lit7, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit2);
}

static void failures(void)
{
    FAILS(END_BAD_UNWIND_INFO, DW_OP_lit1, DW_OP_plus);
    FAILS(END_BAD_UNWIND_INFO, DW_OP_lit1, DW_OP_lit0, DW_OP_div);
    FAILS(END_BAD_UNWIND_INFO, DW_OP_lit1, DW_OP_skip, 0xfd, 0xff);
    FAILS(END_BAD_UNWIND_INFO, DW_OP_lit1, DW_OP_skip, 0xfc, 0xff);
    FAILS(END_BAD_UNWIND_INFO, DW_OP_const2u, 1);
    FAILS(END_BAD_UNWIND_INFO, DW_OP_lit1, DW_OP_lit1, DW_OP_call_frame_cfa);
    FAILS(END_MISSING_REGISTER, DW_OP_breg31, 0);
    FAILS(END_UNMAPPED, DW_OP_lit0, DW_OP_deref);
}

int main(void)
{
    values_and_stack();
    arithmetic_and_control();
    failures();
    return 0;
}
