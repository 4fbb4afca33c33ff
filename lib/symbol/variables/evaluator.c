#include "symbol/variables/evaluator.h"

#include "symbol/dwarf/lists.h"
#include "symbol/variables/typed_arithmetic.h"
#include "unwind/expression.h"

/* An entry value may be the caller's entry value, and so on for every frame. */
enum { DEPTH_LIMIT = 512, OPERATION_LIMIT = 4000 };

/* After a piece has failed, it still runs to its end, with zeros, so that the next can be found. */
struct location_evaluator {
    struct evaluation_context context;
    struct step step;
    struct expression_machine values;
    struct expression_machine types; /* a `struct operand_type` for each value */
    struct piece_place place;
    bool is_settled; /* the place is not the address on top of the stack */
};

static uint64_t note(struct location_evaluator *evaluator, enum availability availability)
{
    if (evaluator->place.availability == AVAILABLE) {
        evaluator->place.availability = availability;
    }
    return 0;
}

static void push(struct location_evaluator *evaluator, struct typed_operand operand)
{
    if (operand.type.size > evaluator->context.reader->memory.encoding.word_size) {
        note(evaluator, UNSUPPORTED);
    }
    expression_push(&evaluator->values, operand_normalize(operand).bits);
    expression_push(&evaluator->types, operand_type_pack(operand.type));
}

static struct typed_operand pop(struct location_evaluator *evaluator)
{
    struct typed_operand operand = {expression_pop(&evaluator->values),
                                    operand_type_unpack(expression_pop(&evaluator->types))};
    return operand_normalize(operand);
}

/* An operand that names a base type of the unit, or the generic type by zero. */
static struct operand_type read_type(struct location_evaluator *evaluator, struct cursor *code)
{
    struct entry_ref ref = {evaluator->context.unit, cursor_uleb128(code)};
    struct operand_type result = {0};
    if (ref.offset != 0 && !operand_type_of(type_at(evaluator->context.reader, ref), &result)) {
        note(evaluator, UNSUPPORTED);
    }
    return result;
}

static uint64_t register_number(struct location_evaluator *evaluator, uint64_t number)
{
    const struct variable_reader *reader = evaluator->context.reader;
    uint8_t bytes[FLOAT_REGISTER_SIZE];
    size_t size = 0;
    enum availability result =
        frame_read_register(reader, evaluator->context.frame, number, bytes, &size);
    return result != AVAILABLE ? note(evaluator, result)
                               : decode_unsigned(bytes, min_u64(size, sizeof(uint64_t)),
                                                 reader->memory.encoding.big_endian);
}

static uint64_t dereference(struct location_evaluator *evaluator, size_t size)
{
    struct variable_reader *reader = evaluator->context.reader;
    uint64_t address = pop(evaluator).bits;
    uint8_t bytes[sizeof(uint64_t)];
    enum availability result = size == 0 || size > sizeof(bytes)
                                   ? UNSUPPORTED
                                   : variable_reader_fetch(reader, address, bytes, size);
    return result == AVAILABLE ? decode_unsigned(bytes, size, reader->memory.encoding.big_endian)
                               : note(evaluator, result);
}

static uint64_t frame_base(struct location_evaluator *evaluator)
{
    const struct variable_frame *frame = evaluator->context.frame;
    const struct dwarf_function *function = frame->function;
    const struct arch *arch = evaluator->step.arch;
    struct bytes base = dwarf_location_at(function->ref.unit, function->frame_base,
                                          frame->address - function->module->bias);
    bool is_frame_pointer = base.size == 1 && base.data[0] >= DW_OP_reg0 &&
                            arch->slot_of_dwarf(base.data[0] - (unsigned)DW_OP_reg0) == arch->fp;
    if (frame->is_tail_call || (is_frame_pointer && frame->lacks_frame_pointer)) {
        return note(evaluator, frame->is_tail_call ? OPTIMIZED_OUT : IN_PROLOGUE);
    }
    struct evaluation_context inner = {evaluator->context.reader, frame, function->ref.unit,
                                       evaluator->context.depth + 1};
    uint64_t number = 0;
    note(evaluator, evaluate_number(inner, base, &number));
    return number;
}

/* What the caller passed in a register, or, if gcc removed the parameter, would have passed. */
static uint64_t passed_value(struct location_evaluator *evaluator, uint64_t number,
                             uint64_t parameter_key)
{
    const struct variable_frame *frame = evaluator->context.frame;
    for (size_t i = 0; frame->call && i < frame->call->argument_count; i++) {
        const struct call_argument *argument = &frame->call->arguments[i];
        struct entry_value *value = &frame->entry_values[i];
        if (parameter_key ? argument->parameter_key != parameter_key
                          : argument->register_number != number || number == UINT64_MAX) {
            continue;
        }
        if (!value->is_known) {
            struct evaluation_context caller = {evaluator->context.reader, frame->caller,
                                                frame->call->ref.unit,
                                                evaluator->context.depth + 1};
            value->availability = evaluate_number(caller, argument->value, &value->number);
            value->is_known = true;
        }
        note(evaluator, value->availability);
        return value->number;
    }
    return note(evaluator, OPTIMIZED_OUT);
}

static void push_entry_value(struct location_evaluator *evaluator)
{
    struct cursor *code = &evaluator->values.code;
    struct cursor inner = cursor_slice(code, cursor_uleb128(code));
    bool is_typed = false;
    struct typed_operand operand = {
        .bits = passed_value(evaluator, expression_sole_register(inner, &is_typed), 0)};
    if (is_typed) {
        cursor_u8(&inner);
        cursor_uleb128(&inner);
        operand.type = read_type(evaluator, &inner);
    }
    push(evaluator, operand);
}

static void settle(struct location_evaluator *evaluator, enum place_kind kind)
{
    evaluator->place.kind = kind;
    evaluator->is_settled = true;
}

static void settle_in_register(struct location_evaluator *evaluator, uint64_t number)
{
    struct piece_place *place = &evaluator->place;
    note(evaluator, frame_read_register(evaluator->context.reader, evaluator->context.frame, number,
                                        place->bytes, &place->size));
    settle(evaluator, PLACE_REGISTER);
}

static void settle_on_value(struct location_evaluator *evaluator)
{
    struct encoding encoding = evaluator->values.code.encoding;
    struct typed_operand operand = pop(evaluator);
    evaluator->place.size = operand.type.size ? operand.type.size : encoding.word_size;
    encode_unsigned(evaluator->place.bytes, evaluator->place.size, operand.bits,
                    encoding.big_endian);
    settle(evaluator, PLACE_COMPUTED);
}

/* The operations that say where the piece is. False for any other. */
static bool run_place_operation(struct location_evaluator *evaluator, uint8_t operation)
{
    struct cursor *code = &evaluator->values.code;
    switch (operation) {
    case DW_OP_reg0 ... DW_OP_reg31:
        settle_in_register(evaluator, operation - (unsigned)DW_OP_reg0);
        return true;
    case DW_OP_regx:
        settle_in_register(evaluator, cursor_uleb128(code));
        return true;
    case DW_OP_stack_value:
        settle_on_value(evaluator);
        return true;
    case DW_OP_implicit_value:
        evaluator->place.constant = cursor_bytes(code, cursor_uleb128(code));
        settle(evaluator, PLACE_CONSTANT);
        return true;
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        cursor_skip(code, evaluator->context.unit->format.offset_size);
        cursor_sleb128(code);
        note(evaluator, OPTIMIZED_OUT);
        return true;
    case DW_OP_GNU_uninit:
        note(evaluator, OPTIMIZED_OUT);
        return true;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        note(evaluator, NOT_CAPTURED);
        return true;
    default:
        return false;
    }
}

static uint64_t relative_to_register(struct location_evaluator *evaluator, uint64_t number)
{
    uint64_t base = register_number(evaluator, number);
    evaluator->place.is_in_frame = true;
    return base + (uint64_t)cursor_sleb128(&evaluator->values.code);
}

/* The operations that push a number from the frame or the module. False for any other. */
static bool read_from_frame(struct location_evaluator *evaluator, uint8_t operation,
                            uint64_t *number)
{
    struct cursor *code = &evaluator->values.code;
    const struct variable_frame *frame = evaluator->context.frame;
    struct dwarf_unit *unit = evaluator->context.unit;
    switch (operation) {
    case DW_OP_addr:
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        *number = operation == DW_OP_addr ? cursor_word(code)
                                          : dwarf_unit_indexed_address(unit, cursor_uleb128(code));
        /* Linkers put the data that they dropped at zero. */
        *number =
            *number ? *number + frame->function->module->bias : note(evaluator, OPTIMIZED_OUT);
        return true;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        *number = dwarf_unit_indexed_address(unit, cursor_uleb128(code));
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        *number = relative_to_register(evaluator, operation - (unsigned)DW_OP_breg0);
        return true;
    case DW_OP_bregx:
        *number = relative_to_register(evaluator, cursor_uleb128(code));
        return true;
    case DW_OP_fbreg:
        evaluator->place.is_in_frame = true;
        *number = frame_base(evaluator) + (uint64_t)cursor_sleb128(code);
        return true;
    case DW_OP_call_frame_cfa:
        *number = frame->has_cfa ? frame->cfa : note(evaluator, NOT_CAPTURED);
        return true;
    case DW_OP_deref:
        *number = dereference(evaluator, code->encoding.word_size);
        return true;
    case DW_OP_deref_size:
        *number = dereference(evaluator, cursor_u8(code));
        return true;
    case DW_OP_GNU_parameter_ref:
        *number = passed_value(evaluator, 0, entry_key((struct entry_ref){unit, cursor_u32(code)}));
        return true;
    default:
        return false;
    }
}

/* The operations that name a type. False for any other. */
static bool read_typed(struct location_evaluator *evaluator, uint8_t operation,
                       struct typed_operand *operand)
{
    struct cursor *code = &evaluator->values.code;
    struct cursor constant;
    switch (operation) {
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        operand->bits = register_number(evaluator, cursor_uleb128(code));
        operand->type = read_type(evaluator, code);
        return true;
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        operand->bits = dereference(evaluator, cursor_u8(code));
        operand->type = read_type(evaluator, code);
        return true;
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        operand->type = read_type(evaluator, code);
        constant = cursor_slice(code, cursor_u8(code));
        operand->bits = cursor_unsigned(&constant, cursor_left(&constant));
        return true;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        *operand = pop(evaluator);
        note(evaluator,
             operand_convert(operand, read_type(evaluator, code)) ? AVAILABLE : UNSUPPORTED);
        return true;
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        *operand = (struct typed_operand){pop(evaluator).bits, read_type(evaluator, code)};
        return true;
    default:
        return false;
    }
}

static bool moves_operands(uint8_t operation)
{
    return operation >= DW_OP_dup && operation <= DW_OP_rot;
}

static void run_arithmetic(struct location_evaluator *evaluator, uint8_t operation)
{
    struct expression_machine *values = &evaluator->values;
    struct expression_machine *types = &evaluator->types;
    unsigned operand_count = operation_operand_count(operation);
    if (operand_count > 0 && types->depth >= operand_count &&
        (types->stack[types->depth - 1] | types->stack[types->depth - operand_count]) != 0) {
        struct typed_operand right = pop(evaluator);
        struct typed_operand left = operand_count == 2 ? pop(evaluator) : right;
        note(evaluator, operand_compute(operation, &left, right, values) ? AVAILABLE : UNSUPPORTED);
        push(evaluator, left);
        return;
    }
    types->code = values->code;
    expression_execute(values, operation);
    if (moves_operands(operation)) {
        expression_execute(types, operation);
        return;
    }
    if (values->depth > types->depth) {
        expression_push(types, 0);
    }
    types->depth = values->depth;
}

static void run_operation(struct location_evaluator *evaluator, uint8_t operation)
{
    struct typed_operand operand = {0};
    if (operation == DW_OP_entry_value || operation == DW_OP_GNU_entry_value) {
        push_entry_value(evaluator);
    } else if (read_from_frame(evaluator, operation, &operand.bits) ||
               read_typed(evaluator, operation, &operand)) {
        push(evaluator, operand);
    } else if (!run_place_operation(evaluator, operation)) {
        run_arithmetic(evaluator, operation);
    }
}

static bool is_at_piece(const struct cursor *code)
{
    uint8_t next = code->bytes.data[code->offset];
    return next == DW_OP_piece || next == DW_OP_bit_piece;
}

struct piece_place evaluate_piece(struct evaluation_context context, struct cursor *code)
{
    struct variable_reader *reader = context.reader;
    if (!cursor_more(code) || is_at_piece(code)) {
        return (struct piece_place){.availability = OPTIMIZED_OUT};
    }
    struct location_evaluator evaluator;
    evaluator.context = context;
    evaluator.step = (struct step){.arch = reader->target.arch};
    evaluator.place = (struct piece_place){0};
    evaluator.is_settled = false;
    expression_begin(&evaluator.values, *code, &evaluator.step);
    expression_begin(&evaluator.types, *code, &evaluator.step);
    struct cursor *rest = &evaluator.values.code;
    reader->operations_left = context.depth == 0 ? OPERATION_LIMIT : reader->operations_left;
    while (cursor_more(rest) && !is_at_piece(rest)) {
        if (reader->operations_left == 0 || context.depth > DEPTH_LIMIT) {
            cursor_fail(rest);
        } else {
            reader->operations_left--;
            run_operation(&evaluator, cursor_u8(rest));
        }
    }
    if (!evaluator.is_settled && evaluator.place.availability == AVAILABLE) {
        evaluator.place.address = pop(&evaluator).bits;
    }
    note(&evaluator, rest->failed ? UNSUPPORTED : AVAILABLE);
    *code = *rest;
    return evaluator.place;
}

enum availability evaluate_number(struct evaluation_context context, struct bytes expression,
                                  uint64_t *number)
{
    struct cursor code = cursor_over(expression, context.reader->memory.encoding);
    struct piece_place place = evaluate_piece(context, &code);
    struct cursor bytes = cursor_over(place_bytes(&place), code.encoding);
    *number = place.kind == PLACE_MEMORY
                  ? place.address
                  : cursor_unsigned(&bytes, min_u64(cursor_left(&bytes), sizeof(*number)));
    bool is_whole = !cursor_more(&code) && !bytes.failed;
    return place.availability == AVAILABLE && !is_whole ? UNSUPPORTED : place.availability;
}
