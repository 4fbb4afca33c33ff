/* DWARF 5's typed values on the expression stack: integers and floats of up to eight bytes. */
#pragma once

#include "symbol/variables/types.h"
#include "unwind/expression.h"

/* Zero is the generic type: an integer as wide as an address. */
struct operand_type {
    uint8_t size;
    bool is_signed, is_float;
};

struct typed_operand {
    uint64_t bits;
    struct operand_type type;
};

static inline uint64_t operand_type_pack(struct operand_type type)
{
    return (uint64_t)type.size << 2 | (uint64_t)type.is_signed << 1 | type.is_float;
}

static inline struct operand_type operand_type_unpack(uint64_t packed)
{
    return (struct operand_type){(uint8_t)(packed >> 2), (packed & 2) != 0, (packed & 1) != 0};
}

bool operand_type_of(const struct native_type *base_type, struct operand_type *type);
/* Extends the value to 64 bits, as its type says. */
struct typed_operand operand_normalize(struct typed_operand operand);
bool operand_convert(struct typed_operand *operand, struct operand_type type);

/* How many values an arithmetic operation takes; zero for any other operation. */
unsigned operation_operand_count(uint8_t operation);
/* Leaves the result in `left`, which is also a sole operand. Integers are worked on `machine`. */
bool operand_compute(uint8_t operation, struct typed_operand *left, struct typed_operand right,
                     struct expression_machine *machine);
