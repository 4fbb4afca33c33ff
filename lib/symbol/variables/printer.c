#include "symbol/variables/printer.h"

#include "base/text.h"
#include "symbol/demangle.h"

enum {
    TEXT_LIMIT = 400,
    DEPTH_LIMIT = 3,
    ELEMENT_LIMIT = 16,
    POINTER_LIMIT = 2, /* a reference to a smart pointer */
};

bool printer_check(struct value_printer *printer, enum availability availability)
{
    static const char *const texts[] = {
        [AVAILABLE] = "",
        [OPTIMIZED_OUT] = "<optimized out>",
        [NOT_CAPTURED] = "<not captured>",
        [UNREADABLE] = "<unreadable>",
        [IN_PROLOGUE] = "<frame not set up>",
        [UNSUPPORTED] = "<unsupported>",
    };
    buffer_append_string(printer->text, texts[availability]);
    return availability == AVAILABLE;
}

/* False, after an ellipsis, if there is no room for another item. */
static bool begin_item(struct value_printer *printer, size_t index, size_t limit)
{
    buffer_append_string(printer->text, index > 0 ? ", " : "");
    bool fits =
        index < limit && printer->text->count < printer->limit && printer->depth <= DEPTH_LIMIT;
    buffer_append_string(printer->text, fits ? "" : "...");
    return fits;
}

/* What lies past the end of the memory that was kept is left out, not listed as missing. */
static size_t item_limit(struct value_printer *printer, struct native_value item, size_t index,
                         size_t limit)
{
    uint8_t byte;
    uint64_t size = 0;
    bool is_cut = index > 0 && item.is_in_memory && type_size(printer->reader, item.type, &size) &&
                  size > 0 && value_read(printer->reader, item, &byte, 1) != AVAILABLE;
    return is_cut ? 0 : limit;
}

void printer_append_elements(struct value_printer *printer, struct native_value first,
                             uint64_t count)
{
    uint64_t size = 0;
    size_t limit = type_size(printer->reader, first.type, &size) ? ELEMENT_LIMIT : 0;
    buffer_append_char(printer->text, '{');
    printer->depth++;
    for (size_t i = 0; i < count; i++) {
        struct native_value element = value_part(first, i * size, first.type);
        if (!begin_item(printer, i, item_limit(printer, element, i, limit))) {
            break;
        }
        printer_append_value(printer, element);
    }
    printer->depth--;
    buffer_append_char(printer->text, '}');
}

static bool find_length(struct value_printer *printer, const struct native_type *array,
                        uint64_t *length)
{
    *length = array->length;
    if (array->has_length) {
        return true;
    }
    struct attribute_value bound = array->count.form ? array->count : array->upper_bound;
    if (!bound.form ||
        !location_bound(printer->reader, printer->frame, array->ref.unit, bound, length)) {
        return false;
    }
    *length += array->count.form ? 0 : 1 - array->lower_bound;
    return true;
}

static void append_array(struct value_printer *printer, struct native_value value)
{
    struct native_value first = value_part(value, 0, type_target(printer->reader, value.type));
    const struct native_type *element = type_strip(printer->reader, first.type);
    uint64_t length = 0;
    if (!find_length(printer, value.type, &length)) {
        buffer_append_string(printer->text, "{...}");
    } else if (element->kind == TYPE_CHARACTER && element->size == 1 &&
               text_equal(element->name, "char")) {
        printer_check(printer, printer_append_string(printer, first, length, true));
    } else {
        printer_append_elements(printer, first, length);
    }
}

static bool is_worth_showing(struct variable_reader *reader, const struct type_member *member)
{
    if (member->is_base) {
        return type_members(reader, type_strip(reader, type_at(reader, member->type)))->count > 0;
    }
    return !member->name || !text_starts_with(member->name, "_vptr");
}

static void append_member(struct value_printer *printer, struct native_value part,
                          const struct type_member *member, bool is_tuple)
{
    if (member->is_base) {
        buffer_printf(printer->text, "<%s> = ", part.type->name ? part.type->name : "base");
    } else if (member->name && !is_tuple) {
        buffer_printf(printer->text, "%s = ", member->name);
    }
    if (member->bit_size > 0) {
        part.type = type_strip(printer->reader, part.type);
        printer_append_scalar(printer, part, member);
    } else {
        printer_append_value(printer, part);
    }
}

static bool is_tuple(struct variable_reader *reader, struct native_type *type)
{
    const struct type_members *members = type_members(reader, type);
    return type_language(type) == DW_LANG_Rust && members->count > 0 &&
           text_equal(members->items[0].name, "__0");
}

static void append_members(struct value_printer *printer, struct native_value value)
{
    struct variable_reader *reader = printer->reader;
    const struct type_members *members = type_members(reader, value.type);
    bool in_parentheses = is_tuple(reader, value.type);
    buffer_append_char(printer->text, in_parentheses ? '(' : '{');
    printer->depth++;
    for (size_t i = 0, shown = 0; i < members->count; i++) {
        const struct type_member *member = &members->items[i];
        struct native_value part =
            value_part(value, member->bit_offset / BYTE_BITS, type_at(reader, member->type));
        if (!is_worth_showing(reader, member)) {
            continue;
        }
        if (!begin_item(printer, shown, item_limit(printer, part, shown, SIZE_MAX))) {
            break;
        }
        append_member(printer, part, member, in_parentheses);
        shown++;
    }
    printer->depth--;
    buffer_append_string(printer->text, value.type->is_declaration ? "..." : "");
    buffer_append_char(printer->text, in_parentheses ? ')' : '}');
}

/* NULL, after saying why, if the discriminant is missing or is that of no variant. */
static const struct type_member *find_variant(struct value_printer *printer,
                                              struct native_value value)
{
    struct variable_reader *reader = printer->reader;
    const struct type_member *discriminant = &value.type->discriminant;
    const struct type_member *chosen = NULL;
    struct native_value tag = value_part(value, discriminant->bit_offset / BYTE_BITS,
                                         type_at(reader, discriminant->type));
    uint64_t size = sizeof(uint64_t);
    uint64_t number = 0;
    if (discriminant->type.unit &&
        !printer_check(printer, type_size(reader, tag.type, &size)
                                    ? value_read_unsigned(reader, tag, size, &number)
                                    : UNSUPPORTED)) {
        return NULL;
    }
    for (size_t i = 0; i < value.type->variants.count; i++) {
        const struct type_member *variant = &value.type->variants.items[i];
        if (!variant->has_value) {
            chosen = variant;
        } else if ((variant->value ^ number) << (sizeof(number) - size) * BYTE_BITS == 0) {
            return variant;
        }
    }
    buffer_append_string(printer->text, chosen ? "" : "<invalid>");
    return chosen;
}

static void append_variant(struct value_printer *printer, struct native_value value)
{
    struct variable_reader *reader = printer->reader;
    const struct type_member *variant = find_variant(printer, value);
    if (!variant) {
        return;
    }
    struct native_value fields = value_part(value, variant->bit_offset / BYTE_BITS,
                                            type_strip(reader, type_at(reader, variant->type)));
    buffer_append_string(printer->text, variant->name ? variant->name : "");
    if (type_members(reader, fields.type)->count > 0) {
        buffer_append_string(printer->text, is_tuple(reader, fields.type) ? "" : " ");
        append_members(printer, fields);
    }
}

static void append_struct(struct value_printer *printer, struct native_value value)
{
    type_members(printer->reader, value.type);
    if (value.type->variants.count > 0) {
        append_variant(printer, value);
    } else if (!printer_append_library_type(printer, value)) {
        append_members(printer, value);
    }
}

static bool is_there(struct value_printer *printer, struct native_value value)
{
    uint8_t byte;
    return value.address != 0 && value.type->kind != TYPE_VOID &&
           value.type->kind != TYPE_UNSUPPORTED &&
           value_read(printer->reader, value, &byte, 1) == AVAILABLE;
}

struct shown_pointee {
    const struct native_type *type;
    struct bytes text;
};

/* Frame after frame passes the same pointers down. An array's length may differ between them. */
static void append_pointee(struct value_printer *printer, struct native_value target)
{
    struct arena *arena = &printer->reader->scratch;
    void **slot = map_slot(&printer->reader->pointees, target.address);
    const struct shown_pointee *shown = *slot;
    size_t start = printer->text->count;
    if (shown && shown->type == target.type && target.type->kind != TYPE_ARRAY) {
        buffer_append(printer->text, shown->text.data, shown->text.size);
        return;
    }
    printer_append_value(printer, target);
    struct shown_pointee fresh = {target.type,
                                  arena_bytes(arena, buffer_bytes_from(printer->text, start))};
    *slot = arena_copy(arena, &fresh, sizeof(fresh));
}

/* Only a variable's own pointer is followed to a struct or a number: those inside it are not. */
static void append_pointer(struct value_printer *printer, struct native_value value, bool follows)
{
    struct variable_reader *reader = printer->reader;
    uint64_t address = 0;
    if (!printer_check(printer, value_read_unsigned(reader, value, value.type->size, &address))) {
        return;
    }
    struct native_value target =
        value_in_memory(address, type_strip(reader, type_target(reader, value.type)));
    buffer_append_string(printer->text, value.type->kind == TYPE_REFERENCE ? "@0x" : "0x");
    buffer_append_hex(printer->text, address, 1);
    if (target.type->kind == TYPE_FUNCTION) {
        const char *name = variable_reader_symbol(reader, address);
        if (name) {
            buffer_append_string(printer->text, " <");
            demangle_append(printer->text, name, MANGLING_EVIDENT);
            buffer_append_char(printer->text, '>');
        }
    } else if (value.type->kind == TYPE_POINTER && target.type->kind == TYPE_CHARACTER &&
               target.type->size == 1) {
        if (is_there(printer, target)) {
            buffer_append_char(printer->text, ' ');
            printer_append_string(printer, target, UINT64_MAX, true);
        }
    } else if (follows && is_there(printer, target)) {
        buffer_append_string(printer->text, " -> ");
        append_pointee(printer, target);
    }
}

static void append_any(struct value_printer *printer, struct native_value value, bool follows)
{
    value.type = type_strip(printer->reader, value.type);
    if (!printer_check(printer, value.availability)) {
        return;
    }
    switch (value.type->kind) {
    case TYPE_POINTER:
    case TYPE_REFERENCE:
        append_pointer(printer, value, follows);
        break;
    case TYPE_ARRAY:
        append_array(printer, value);
        break;
    case TYPE_STRUCT:
        append_struct(printer, value);
        break;
    default:
        printer_append_scalar(printer, value, NULL);
    }
}

void printer_append_value(struct value_printer *printer, struct native_value value)
{
    append_any(printer, value, false);
}

void printer_append_following(struct value_printer *printer, struct native_value value)
{
    append_any(printer, value, printer->depth == 0 && printer->pointers_followed++ < POINTER_LIMIT);
}

void printer_append_variable(struct value_printer *printer, struct native_value value)
{
    printer->limit = printer->text->count + TEXT_LIMIT;
    printer_append_following(printer, value);
}
