/* DWARF expressions as variables use them, on the stack machine that the unwinder has. */
#pragma once

#include "symbol/variables/frames.h"

struct evaluation_context {
    struct variable_reader *reader;
    const struct variable_frame *frame;
    struct dwarf_unit *unit;
    unsigned depth; /* how many expressions are waiting for this one */
};

enum place_kind { PLACE_MEMORY, PLACE_REGISTER, PLACE_COMPUTED, PLACE_CONSTANT };

/* Where one piece of a value is. */
struct piece_place {
    enum availability availability;
    enum place_kind kind;
    bool is_in_frame; /* its address comes from a register or the frame's base */
    uint64_t address;
    struct bytes constant;
    uint8_t bytes[FLOAT_REGISTER_SIZE]; /* of a register or a computed value */
    size_t size;
};

static inline struct bytes place_bytes(const struct piece_place *place)
{
    return place->kind == PLACE_CONSTANT ? place->constant
                                         : (struct bytes){place->bytes, place->size};
}

/* Leaves `code` at the next DW_OP_piece or DW_OP_bit_piece, or at its end. */
struct piece_place evaluate_piece(struct evaluation_context context, struct cursor *code);
/* For an expression that gives a number, such as an argument's value at a call. */
enum availability evaluate_number(struct evaluation_context context, struct bytes expression,
                                  uint64_t *number);
