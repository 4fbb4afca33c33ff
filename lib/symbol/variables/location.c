/* A location is one or more pieces. Each is in a register, in memory, computed, or a constant. */
#include "symbol/variables/location.h"

#include "symbol/variables/evaluator.h"

enum { ASSEMBLED_SIZE_LIMIT = 4 * KIB };

struct native_value value_part(struct native_value whole, uint64_t offset, struct native_type *type)
{
    whole.type = type;
    whole.address += offset;
    if (whole.bytes) {
        offset = min_u64(offset, whole.size);
        whole.bytes += offset;
        whole.states += offset;
        whole.size -= offset;
    }
    return whole;
}

enum availability value_read(struct variable_reader *reader, struct native_value value,
                             void *buffer, size_t size)
{
    if (value.availability != AVAILABLE) {
        return value.availability;
    }
    if (value.is_in_memory) {
        return variable_reader_fetch(reader, value.address, buffer, size);
    }
    for (size_t i = 0; i < size; i++) {
        if (i == value.size || value.states[i] != AVAILABLE) {
            return i == value.size ? OPTIMIZED_OUT : value.states[i];
        }
        ((uint8_t *)buffer)[i] = value.bytes[i];
    }
    return AVAILABLE;
}

enum availability value_read_unsigned(struct variable_reader *reader, struct native_value value,
                                      size_t size, uint64_t *number)
{
    uint8_t bytes[sizeof(*number)];
    enum availability result =
        size == 0 || size > sizeof(bytes) ? UNSUPPORTED : value_read(reader, value, bytes, size);
    *number =
        result == AVAILABLE ? decode_unsigned(bytes, size, reader->memory.encoding.big_endian) : 0;
    return result;
}

/* A value that is being put together. */
struct value_assembly {
    struct variable_reader *reader;
    uint8_t *bytes, *states;
    size_t size, filled;
};

static struct value_assembly begin_assembly(struct variable_reader *reader,
                                            struct native_type *type)
{
    uint64_t size = 0;
    size = type_size(reader, type, &size) ? min_u64(size, ASSEMBLED_SIZE_LIMIT) : 0;
    struct value_assembly assembly = {reader, arena_zeroed(&reader->scratch, size + 1, 1),
                                      arena_allocate(&reader->scratch, size + 1), size, 0};
    memset(assembly.states, OPTIMIZED_OUT, size);
    return assembly;
}

static struct native_value end_assembly(const struct value_assembly *assembly,
                                        struct native_type *type)
{
    /* A type of unknown size gets no bytes, and one whose pieces are all gone is gone whole. */
    size_t same = 0;
    while (same < assembly->size && assembly->states[same] == assembly->states[0]) {
        same++;
    }
    return (struct native_value){
        .type = type,
        .availability = same == assembly->size && same > 0 ? assembly->states[0] : AVAILABLE,
        .bytes = assembly->bytes,
        .states = assembly->states,
        .size = assembly->size};
}

/* A piece that is smaller than its register or number is the low-order part. */
static void add_piece(struct value_assembly *assembly, const struct piece_place *place,
                      uint64_t size)
{
    struct variable_reader *reader = assembly->reader;
    size_t room = min_u64(size, assembly->size - assembly->filled);
    uint8_t *bytes = assembly->bytes + assembly->filled;
    uint8_t *states = assembly->states + assembly->filled;
    assembly->filled += room;
    if (place->availability != AVAILABLE) {
        memset(states, (int)place->availability, room);
    } else if (place->kind == PLACE_MEMORY) {
        memset(states, (int)variable_reader_fetch(reader, place->address, bytes, room), room);
    } else {
        struct bytes source = place_bytes(place);
        bool is_low_last = reader->memory.encoding.big_endian && place->kind != PLACE_CONSTANT;
        if (is_low_last && size > source.size) {
            return;
        }
        size_t count = min_u64(room, source.size);
        if (count > 0) {
            memcpy(bytes, source.data + (is_low_last ? source.size - size : 0), count);
            memset(states, AVAILABLE, count);
        }
    }
}

/* Returns the size in bytes, or zero for a piece that is not whole bytes. */
static uint64_t read_piece_size(struct cursor *code)
{
    if (cursor_u8(code) == DW_OP_piece) {
        return cursor_uleb128(code);
    }
    uint64_t bits = cursor_uleb128(code);
    return cursor_uleb128(code) == 0 && bits % BYTE_BITS == 0 ? bits / BYTE_BITS : 0;
}

static struct native_value value_of_constant(struct variable_reader *reader,
                                             const struct scope_variable *variable)
{
    struct value_assembly assembly = begin_assembly(reader, variable->type);
    struct attribute_value constant = variable->constant;
    struct piece_place place = {.kind = PLACE_CONSTANT,
                                .constant = {constant.data, constant.number}};
    if (attribute_is_constant(constant)) {
        /* Wide enough for any integer, with the sign that its form gives it. */
        bool is_negative =
            (constant.form == DW_FORM_sdata || constant.form == DW_FORM_implicit_const) &&
            (int64_t)constant.number < 0;
        bool big_endian = reader->memory.encoding.big_endian;
        place = (struct piece_place){.kind = PLACE_COMPUTED, .size = sizeof(place.bytes)};
        memset(place.bytes, is_negative ? UINT8_MAX : 0, place.size);
        encode_unsigned(place.bytes + (big_endian ? place.size - sizeof(uint64_t) : 0),
                        sizeof(uint64_t), constant.number, big_endian);
    } else if (constant.form != DW_FORM_block) {
        const char *text = dwarf_unit_string(variable->unit, constant);
        bool is_array = type_strip(reader, variable->type)->kind == TYPE_ARRAY;
        place.constant = (struct bytes){(const uint8_t *)text, text ? strlen(text) + 1 : 0};
        place.availability = text && is_array ? AVAILABLE : UNSUPPORTED;
    }
    add_piece(&assembly, &place, assembly.size);
    return end_assembly(&assembly, variable->type);
}

/* A location that is not in a list claims the whole function, but holds only after its prologue. */
static bool is_unprepared(struct variable_reader *reader, const struct variable_frame *frame,
                          const struct scope_variable *variable, const struct piece_place *place)
{
    return !variable->is_listed && place->is_in_frame && !frame->is_tail_call &&
           (frame->frame.flags & FRAME_INTERRUPTED) &&
           function_is_in_prologue(reader, frame->function, frame->address);
}

struct native_value location_of_variable(struct variable_reader *reader,
                                         const struct variable_frame *frame,
                                         const struct scope_variable *variable)
{
    if (variable->constant.form) {
        return value_of_constant(reader, variable);
    }
    struct cursor code = cursor_over(variable->expression, reader->memory.encoding);
    struct evaluation_context evaluation = {reader, frame, variable->unit, 0};
    struct piece_place place = evaluate_piece(evaluation, &code);
    if (place.kind == PLACE_MEMORY && is_unprepared(reader, frame, variable, &place)) {
        place.availability = IN_PROLOGUE;
    }
    if (!cursor_more(&code) && (place.availability != AVAILABLE || place.kind == PLACE_MEMORY)) {
        struct native_value value = value_in_memory(place.address, variable->type);
        value.availability = place.availability;
        return value;
    }
    struct value_assembly assembly = begin_assembly(reader, variable->type);
    if (!cursor_more(&code)) {
        add_piece(&assembly, &place, assembly.size);
    }
    for (uint64_t size; cursor_more(&code) && (size = read_piece_size(&code)) > 0;
         place = evaluate_piece(evaluation, &code)) {
        add_piece(&assembly, &place, size);
    }
    return end_assembly(&assembly, variable->type);
}

bool location_bound(struct variable_reader *reader, const struct variable_frame *frame,
                    struct dwarf_unit *unit, struct attribute_value bound, uint64_t *value)
{
    if (bound.form == DW_FORM_block) {
        return evaluate_number((struct evaluation_context){reader, frame, unit, 0},
                               attribute_block(bound), value) == AVAILABLE;
    }
    struct dwarf_entry entry;
    if (!entry_read(&entry, entry_follow(unit, bound))) {
        return false;
    }
    struct scope_variable variable =
        scopes_locate(reader, &entry, frame->address - frame->function->module->bias);
    uint64_t size = 0;
    return type_size(reader, variable.type, &size) &&
           value_read_unsigned(reader, location_of_variable(reader, frame, &variable), size,
                               value) == AVAILABLE;
}

bool location_call_target(struct variable_reader *reader, const struct variable_frame *frame,
                          const struct call_site *call, uint64_t *address)
{
    struct dwarf_entry entry;
    entry_read(&entry, call->ref);
    struct attribute_value target = entry.at[AT_CALL_TARGET];
    return target.form == DW_FORM_block &&
           evaluate_number((struct evaluation_context){reader, frame, call->ref.unit, 0},
                           attribute_block(target), address) == AVAILABLE;
}
