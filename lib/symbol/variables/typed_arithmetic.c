#include "symbol/variables/typed_arithmetic.h"

bool operand_type_of(const struct native_type *base_type, struct operand_type *type)
{
    bool is_float = base_type->kind == TYPE_FLOAT;
    bool is_integer = base_type->kind == TYPE_INTEGER || base_type->kind == TYPE_CHARACTER ||
                      base_type->kind == TYPE_BOOLEAN;
    uint64_t size = base_type->size;
    if (is_float ? size != sizeof(float) && size != sizeof(double)
                 : !is_integer || size == 0 || size > sizeof(uint64_t)) {
        return false;
    }
    *type = (struct operand_type){(uint8_t)size, base_type->is_signed, is_float};
    return true;
}

struct typed_operand operand_normalize(struct typed_operand operand)
{
    unsigned bits = operand.type.size * 8U;
    if (bits > 0 && bits < 64) {
        operand.bits = operand.type.is_signed ? (uint64_t)sign_extend(operand.bits, bits)
                                              : operand.bits & ((UINT64_C(1) << bits) - 1);
    }
    return operand;
}

union float_bits {
    float single;
    double whole;
    uint32_t single_bits;
    uint64_t whole_bits;
};

static double float_of(struct typed_operand operand)
{
    return operand.type.size == sizeof(float)
               ? (union float_bits){.single_bits = (uint32_t)operand.bits}.single
               : (union float_bits){.whole_bits = operand.bits}.whole;
}

static uint64_t bits_of(double value, struct operand_type type)
{
    return type.size == sizeof(float) ? (union float_bits){.single = (float)value}.single_bits
                                      : (union float_bits){.whole = value}.whole_bits;
}

bool operand_convert(struct typed_operand *operand, struct operand_type type)
{
    /* Up to here, a double holds every integer, so that nothing is rounded twice. */
    const int64_t exact = INT64_C(1) << 53;
    int64_t integer = (int64_t)operand->bits;
    if (operand->type.is_float) {
        double value = float_of(*operand);
        if (!type.is_float && !(value > (double)-exact && value < (double)exact)) {
            return false;
        }
        operand->bits = type.is_float ? bits_of(value, type) : (uint64_t)(int64_t)value;
    } else if (type.is_float) {
        if (integer > exact || integer < (operand->type.is_signed ? -exact : 0)) {
            return false;
        }
        operand->bits = bits_of((double)integer, type);
    }
    operand->type = type;
    return true;
}

unsigned operation_operand_count(uint8_t operation)
{
    if (operation == DW_OP_abs || operation == DW_OP_neg || operation == DW_OP_not ||
        operation == DW_OP_plus_uconst) {
        return 1;
    }
    bool is_binary = (operation >= DW_OP_and && operation <= DW_OP_xor) ||
                     (operation >= DW_OP_eq && operation <= DW_OP_ne);
    return is_binary ? 2 : 0;
}

static bool compute_floats(uint8_t operation, struct typed_operand *operand, double right)
{
    double left = float_of(*operand);
    double result = 0;
    switch (operation) {
    case DW_OP_plus:
        result = left + right;
        break;
    case DW_OP_minus:
        result = left - right;
        break;
    case DW_OP_mul:
        result = left * right;
        break;
    case DW_OP_div:
        result = left / right;
        break;
    case DW_OP_neg:
        result = -left;
        break;
    case DW_OP_abs:
        result = __builtin_fabs(left);
        break;
    default:
        return false;
    }
    operand->bits = bits_of(result, operand->type);
    return true;
}

/* Whether 64-bit arithmetic on the extended values gives the same low bits as the type's own. */
static bool ignores_sign(uint8_t operation)
{
    return operation != DW_OP_div && operation != DW_OP_mod && operation != DW_OP_shr &&
           operation != DW_OP_shra && operation != DW_OP_abs &&
           !(operation >= DW_OP_ge && operation <= DW_OP_lt);
}

bool operand_compute(uint8_t operation, struct typed_operand *left, struct typed_operand right,
                     struct expression_machine *machine)
{
    if (left->type.is_float || right.type.is_float) {
        return operand_type_pack(left->type) == operand_type_pack(right.type) &&
               compute_floats(operation, left, float_of(right));
    }
    /* The machine divides and compares with signs, but takes remainders and shifts without. */
    bool machine_is_signed = operation != DW_OP_mod && operation != DW_OP_shr;
    unsigned width = left->type.size ? left->type.size * 8U : machine->bits;
    bool has_top_bit = (left->bits | right.bits) >> (width - 1) != 0;
    bool is_exact = ignores_sign(operation) || !has_top_bit ||
                    (machine_is_signed && left->type.is_signed) ||
                    (!machine_is_signed && !left->type.is_signed);
    expression_push(machine, left->bits);
    if (operation_operand_count(operation) == 2) {
        expression_push(machine, right.bits);
    }
    expression_execute(machine, operation);
    left->bits = expression_pop(machine);
    if (operation >= DW_OP_eq) {
        left->type = (struct operand_type){0};
    }
    return is_exact;
}
