/* Runs call-frame instructions up to an address. */
#include "unwind/cfi_entry.h"
#include "unwind/dwarf_constants.h"

enum {
    OPERAND_MASK = 0x3f, /* three operations keep an operand in their own byte */
    STATE_DEPTH_LIMIT = 16,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
};

struct cfi_row {
    struct cfi_column cfa;
    /* The extra one takes the rules of registers that unwinding does not need. */
    struct cfi_column columns[REGISTER_LIMIT + 1];
    uint64_t saved, restored; /* a bit for each column that has been so, on the way to this row */
};

struct interpreter {
    const struct arch *arch;
    const struct cfi_program *program;
    struct cursor code;
    uint64_t location;
    struct cfi_row row, initial;
    size_t depth;
    struct cfi_row remembered[STATE_DEPTH_LIMIT];
};

static size_t column_of(const struct interpreter *interpreter, uint64_t number)
{
    uint8_t slot = interpreter->arch->slot_of_dwarf(number);
    /* The return column need not be the number of any register. */
    if (slot == REGISTER_NONE && number == interpreter->program->return_column) {
        slot = interpreter->arch->link;
    }
    return min_u64(slot, REGISTER_LIMIT);
}

static size_t read_column(struct interpreter *interpreter)
{
    return column_of(interpreter, cursor_uleb128(&interpreter->code));
}

static int64_t read_factored(struct interpreter *interpreter, bool is_signed)
{
    uint64_t value = is_signed ? (uint64_t)cursor_sleb128(&interpreter->code)
                               : cursor_uleb128(&interpreter->code);
    return (int64_t)(value * (uint64_t)interpreter->program->data_alignment);
}

static struct cfi_column read_expression(struct interpreter *interpreter,
                                         enum cfi_location location)
{
    struct bytes expression = cursor_bytes(&interpreter->code, cursor_uleb128(&interpreter->code));
    return (struct cfi_column){.location = (uint8_t)location,
                               .expression = expression.data,
                               .expression_size = (uint32_t)expression.size};
}

/* The rule that an operation gives to the register named by its first operand. */
static struct cfi_column read_register_rule(struct interpreter *interpreter, uint8_t operation,
                                            size_t column)
{
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return (struct cfi_column){
            .location = CFI_AT_OFFSET,
            .offset = read_factored(interpreter, operation == DW_CFA_offset_extended_sf)};
    case DW_CFA_GNU_negative_offset_extended:
        return (struct cfi_column){.location = CFI_AT_OFFSET,
                                   .offset =
                                       (int64_t) - (uint64_t)read_factored(interpreter, false)};
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (struct cfi_column){
            .location = CFI_IS_OFFSET,
            .offset = read_factored(interpreter, operation == DW_CFA_val_offset_sf)};
    case DW_CFA_restore_extended:
        return interpreter->initial.columns[column];
    case DW_CFA_undefined:
        return (struct cfi_column){.location = CFI_UNDEFINED};
    case DW_CFA_same_value:
        return (struct cfi_column){.location = CFI_SAME};
    case DW_CFA_register:
        return (struct cfi_column){.location = CFI_IN_REGISTER,
                                   .source = (uint8_t)read_column(interpreter)};
    case DW_CFA_expression:
        return read_expression(interpreter, CFI_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(interpreter, CFI_IS_EXPRESSION);
    default:
        cursor_fail(&interpreter->code);
        return (struct cfi_column){0};
    }
}

static void set_register_rule(struct interpreter *interpreter, uint8_t operation, size_t column)
{
    struct cfi_row *row = &interpreter->row;
    row->columns[column] = read_register_rule(interpreter, operation, column);
    row->saved |= row->columns[column].location == CFI_AT_OFFSET ? REGISTER_BIT(column) : 0;
    row->restored |= operation == DW_CFA_restore_extended ? REGISTER_BIT(column) : 0;
}

static void define_cfa(struct interpreter *interpreter, uint8_t operation)
{
    struct cfi_column *cfa = &interpreter->row.cfa;
    if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_sf ||
        operation == DW_CFA_def_cfa_register) {
        cfa->source = (uint8_t)read_column(interpreter);
        cfa->location = CFI_IN_REGISTER;
    }
    if (operation == DW_CFA_def_cfa_expression) {
        /* Keeps the offset: hand-written code goes back to it with DW_CFA_def_cfa_register. */
        struct cfi_column expression = read_expression(interpreter, CFI_IS_EXPRESSION);
        expression.offset = cfa->offset;
        *cfa = expression;
    } else if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset) {
        cfa->offset = (int64_t)cursor_uleb128(&interpreter->code);
    } else if (operation != DW_CFA_def_cfa_register) {
        cfa->offset = read_factored(interpreter, true);
    }
}

static void execute_extended(struct interpreter *interpreter, uint8_t operation)
{
    const struct cfi_program *program = interpreter->program;
    struct cursor *code = &interpreter->code;
    switch (operation) {
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* AArch64's negate_ra_state: signatures are always stripped */
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb128(code);
        break;
    case DW_CFA_set_loc:
        interpreter->location =
            cfi_read_pointer(code, program->pointer_encoding, program->instructions_address) +
            program->bias;
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        interpreter->location +=
            cursor_unsigned(code, (size_t)1 << (operation - DW_CFA_advance_loc1)) *
            program->code_alignment;
        break;
    case DW_CFA_remember_state:
        if (interpreter->depth == STATE_DEPTH_LIMIT) {
            cursor_fail(code);
        } else {
            interpreter->remembered[interpreter->depth++] = interpreter->row;
        }
        break;
    case DW_CFA_restore_state:
        if (interpreter->depth == 0) {
            cursor_fail(code);
        } else {
            interpreter->row = interpreter->remembered[--interpreter->depth];
        }
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_def_cfa_expression:
        define_cfa(interpreter, operation);
        break;
    default:
        set_register_rule(interpreter, operation, read_column(interpreter));
    }
}

static bool run(struct interpreter *interpreter, struct bytes instructions, uint64_t address)
{
    const struct cfi_program *program = interpreter->program;
    interpreter->code = cursor_over(instructions, interpreter->arch->encoding);
    while (cursor_more(&interpreter->code) && interpreter->location <= address) {
        uint8_t byte = cursor_u8(&interpreter->code);
        unsigned operation = byte & ~(unsigned)OPERAND_MASK;
        if (program->private_opcode && byte == program->private_opcode) {
            interpreter->location = program->private_location;
        } else if (operation == DW_CFA_advance_loc) {
            interpreter->location += (byte & OPERAND_MASK) * program->code_alignment;
        } else if (operation == DW_CFA_offset || operation == DW_CFA_restore) {
            size_t column = column_of(interpreter, byte & OPERAND_MASK);
            uint8_t extended =
                operation == DW_CFA_offset ? DW_CFA_offset_extended : DW_CFA_restore_extended;
            set_register_rule(interpreter, extended, column);
        } else {
            execute_extended(interpreter, byte);
        }
    }
    return !interpreter->code.failed;
}

static struct cfi_column keep_column(struct cfi_column column, size_t slot, struct arena *arena)
{
    column.slot = (uint8_t)slot;
    if (column.location == CFI_AT_EXPRESSION || column.location == CFI_IS_EXPRESSION) {
        column.expression = arena_copy(arena, column.expression, column.expression_size);
    }
    return column;
}

/*
 * Only such a function saves every callee-saved register and, of the scratch registers, just the
 * exception's. ppc64le saves its TOC pointer too, which is numbered before them.
 */
static enum cfi_delivery delivery_of(const struct arch *arch, const struct cfi_row *row,
                                     size_t return_slot)
{
    uint64_t first_data = arch->exception_data & -arch->exception_data;
    uint64_t ignored = (first_data - 1) | REGISTER_BIT(return_slot) | REGISTER_BIT(REGISTER_LIMIT);
    if ((row->saved & ~ignored) != (arch->callee_saved | arch->exception_data)) {
        return DELIVERY_NONE;
    }
    return row->restored ? DELIVERY_LEAVING : DELIVERY_SAVED;
}

const struct cfi_rule *cfi_rule_at(const struct arch *arch, const struct cfi_program *program,
                                   uint64_t address, struct arena *arena)
{
    struct interpreter interpreter;
    memset(&interpreter, 0, offsetof(struct interpreter, remembered));
    interpreter.arch = arch;
    interpreter.program = program;
    interpreter.location = program->start;
    bool ok = run(&interpreter, program->initial_instructions, address);
    interpreter.initial = interpreter.row;
    size_t return_slot = column_of(&interpreter, program->return_column);
    const struct cfi_row *row = &interpreter.row;
    if (!ok || !run(&interpreter, program->instructions, address) ||
        return_slot == REGISTER_LIMIT || row->cfa.location == CFI_SAME) {
        return NULL;
    }

    size_t count = 0;
    for (size_t slot = 0; slot < REGISTER_LIMIT; slot++) {
        count += row->columns[slot].location != CFI_SAME;
    }
    struct cfi_rule *rule =
        arena_zeroed(arena, 1, sizeof(*rule) + count * sizeof(struct cfi_column));
    rule->cfa = keep_column(row->cfa, arch->sp, arena);
    rule->return_slot = (uint8_t)return_slot;
    rule->signal_frame = program->signal_frame;
    rule->delivery = (uint8_t)delivery_of(arch, row, return_slot);
    for (size_t slot = 0; slot < REGISTER_LIMIT; slot++) {
        if (row->columns[slot].location != CFI_SAME) {
            rule->columns[rule->column_count++] = keep_column(row->columns[slot], slot, arena);
        }
    }
    return rule;
}
