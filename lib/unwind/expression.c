#include "unwind/expression.h"

#include "unwind/dwarf_constants.h"

enum { OPERATION_LIMIT = 10000 };

static uint64_t fail(struct expression_machine *machine, const char *end)
{
    machine->end = machine->end ? machine->end : end;
    cursor_fail(&machine->code);
    return 0;
}

void expression_push(struct expression_machine *machine, uint64_t value)
{
    if (machine->depth == EXPRESSION_STACK_LIMIT) {
        fail(machine, END_BAD_UNWIND_INFO);
    } else {
        machine->stack[machine->depth++] = machine->bits == 32 ? (uint32_t)value : value;
    }
}

static uint64_t peek(struct expression_machine *machine, size_t down)
{
    return down < machine->depth ? machine->stack[machine->depth - 1 - down]
                                 : fail(machine, END_BAD_UNWIND_INFO);
}

uint64_t expression_pop(struct expression_machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static uint64_t read_register(struct expression_machine *machine, uint64_t number)
{
    unsigned slot = machine->step->arch->slot_of_dwarf(number);
    return registers_has(machine->step->callee, slot) ? machine->step->callee->values[slot]
                                                      : fail(machine, END_MISSING_REGISTER);
}

static uint64_t dereference(struct expression_machine *machine, size_t size)
{
    uint64_t address = expression_pop(machine);
    uint8_t raw[sizeof(uint64_t)];
    if (machine->code.failed || size == 0 || size * 8 > machine->bits) {
        return fail(machine, END_BAD_UNWIND_INFO);
    }
    enum memory_status status = memory_fetch(machine->step->memory, address, raw, size);
    return status == MEMORY_OK ? decode_unsigned(raw, size, machine->code.encoding.big_endian)
                               : fail(machine, end_of_failed_read(status));
}

static uint64_t combine(struct expression_machine *machine, uint8_t operation, uint64_t left,
                        uint64_t right)
{
    int64_t signed_left = sign_extend(left, machine->bits);
    int64_t signed_right = sign_extend(right, machine->bits);
    switch (operation) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (signed_right == 0) {
            return fail(machine, END_BAD_UNWIND_INFO);
        }
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
    case DW_OP_mod:
        return right == 0 ? fail(machine, END_BAD_UNWIND_INFO) : left % right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_left >> min_u64(right, 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_lt:
        return signed_left < signed_right;
    default:
        return fail(machine, END_BAD_UNWIND_INFO);
    }
}

/* The value that an operation pushes. */
static uint64_t compute(struct expression_machine *machine, uint8_t operation)
{
    struct cursor *code = &machine->code;
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
        return operation - (unsigned)DW_OP_lit0;
    }
    if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
        unsigned index = operation - (unsigned)DW_OP_const1u; /* unsigned and signed alternate */
        size_t size = (size_t)1 << (index / 2);
        return index % 2 ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size);
    }
    if ((operation >= DW_OP_reg0 && operation <= DW_OP_reg31) || operation == DW_OP_regx) {
        return read_register(machine, operation == DW_OP_regx ? cursor_uleb128(code)
                                                              : operation - (unsigned)DW_OP_reg0);
    }
    if ((operation >= DW_OP_breg0 && operation <= DW_OP_breg31) || operation == DW_OP_bregx) {
        uint64_t base =
            read_register(machine, operation == DW_OP_bregx ? cursor_uleb128(code)
                                                            : operation - (unsigned)DW_OP_breg0);
        return base + (uint64_t)cursor_sleb128(code);
    }
    uint64_t top;
    switch (operation) {
    case DW_OP_addr:
        return cursor_word(code);
    case DW_OP_constu:
        return cursor_uleb128(code);
    case DW_OP_consts:
        return (uint64_t)cursor_sleb128(code);
    case DW_OP_dup:
        return peek(machine, 0);
    case DW_OP_over:
        return peek(machine, 1);
    case DW_OP_pick:
        return peek(machine, cursor_u8(code));
    case DW_OP_deref:
        return dereference(machine, code->encoding.word_size);
    case DW_OP_deref_size:
        return dereference(machine, cursor_u8(code));
    case DW_OP_abs:
        top = expression_pop(machine);
        return sign_extend(top, machine->bits) < 0 ? -top : top;
    case DW_OP_neg:
        return -expression_pop(machine);
    case DW_OP_not:
        return ~expression_pop(machine);
    case DW_OP_plus_uconst:
        top = expression_pop(machine);
        return top + cursor_uleb128(code);
    default:
        top = expression_pop(machine);
        return combine(machine, operation, expression_pop(machine), top);
    }
}

/* Moves the top of the stack below the `count` values under it. */
static void sink(struct expression_machine *machine, size_t count)
{
    peek(machine, count);
    if (!machine->code.failed) {
        uint64_t *lowest = &machine->stack[machine->depth - 1 - count];
        uint64_t top = lowest[count];
        memmove(lowest + 1, lowest, count * sizeof(*lowest));
        *lowest = top;
    }
}

void expression_execute(struct expression_machine *machine, uint8_t operation)
{
    if (operation == DW_OP_skip || operation == DW_OP_bra) {
        int64_t distance = cursor_signed(&machine->code, sizeof(int16_t));
        if (operation == DW_OP_skip || expression_pop(machine) != 0) {
            cursor_seek(&machine->code, machine->code.offset + (uint64_t)distance);
        }
    } else if (operation == DW_OP_drop) {
        expression_pop(machine);
    } else if (operation == DW_OP_swap || operation == DW_OP_rot) {
        sink(machine, operation == DW_OP_swap ? 1 : 2);
    } else if (operation != DW_OP_nop) {
        expression_push(machine, compute(machine, operation));
    }
}

void expression_begin(struct expression_machine *machine, struct cursor code, struct step *step)
{
    machine->code = code;
    machine->step = step;
    machine->bits = step->arch->encoding.word_size * 8U;
    machine->end = NULL;
    machine->depth = 0;
}

bool expression_evaluate(struct bytes expression, struct step *step, const uint64_t *initial,
                         uint64_t *result)
{
    struct expression_machine machine;
    expression_begin(&machine, cursor_over(expression, step->arch->encoding), step);
    if (initial) {
        expression_push(&machine, *initial);
    }
    for (unsigned count = 0; cursor_more(&machine.code); count++) {
        expression_execute(&machine, cursor_u8(&machine.code));
        if (count == OPERATION_LIMIT) {
            fail(&machine, END_BAD_UNWIND_INFO);
        }
    }
    *result = expression_pop(&machine);
    if (machine.code.failed) {
        step->end = machine.end ? machine.end : END_BAD_UNWIND_INFO;
    }
    return !machine.code.failed;
}
