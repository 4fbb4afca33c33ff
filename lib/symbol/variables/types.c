#include "symbol/variables/types.h"

enum { CHAIN_LIMIT = 64, DIMENSION_LIMIT = 16, MEMBER_LIMIT = 4096 };

static void classify_base_type(struct native_type *type, uint64_t encoding)
{
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    switch (encoding) {
    case DW_ATE_signed:
    case DW_ATE_unsigned:
        type->kind = TYPE_INTEGER;
        break;
    case DW_ATE_signed_char:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        type->kind = TYPE_CHARACTER;
        break;
    case DW_ATE_boolean:
        type->kind = TYPE_BOOLEAN;
        break;
    case DW_ATE_float:
        type->kind = TYPE_FLOAT;
        break;
    case DW_ATE_complex_float:
        type->kind = TYPE_COMPLEX;
        break;
    default:
        type->kind = TYPE_UNSUPPORTED;
    }
}

static enum type_kind kind_of_tag(uint16_t tag)
{
    switch (tag) {
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
    case DW_TAG_immutable_type:
        return TYPE_ALIAS;
    case DW_TAG_enumeration_type:
        return TYPE_ENUM;
    case DW_TAG_pointer_type:
        return TYPE_POINTER;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return TYPE_REFERENCE;
    case DW_TAG_array_type:
        return TYPE_ARRAY;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return TYPE_STRUCT;
    case DW_TAG_subroutine_type:
        return TYPE_FUNCTION;
    default:
        return TYPE_UNSUPPORTED;
    }
}

static void read_bounds(struct native_type *array, const struct dwarf_entry *range)
{
    enum mangling language = dwarf_unit_mangling(range->ref.unit);
    struct attribute_value lower = range->at[AT_LOWER_BOUND];
    array->lower_bound = lower.form ? lower.number : language != MANGLING_EVIDENT;
    array->count = range->at[AT_ELEMENT_COUNT];
    array->upper_bound = range->at[AT_UPPER_BOUND];
    array->has_length =
        attribute_is_constant(array->count) || attribute_is_constant(array->upper_bound);
    array->length = array->count.form ? array->count.number
                                      : array->upper_bound.number + 1 - array->lower_bound;
    if (range->tag != DW_TAG_subrange_type || range->at[AT_UNUSUAL_LAYOUT].form ||
        (lower.form && !attribute_is_constant(lower))) {
        array->kind = TYPE_UNSUPPORTED;
    }
}

/* Each dimension after the first becomes the element type of the one before. */
static void read_dimensions(struct variable_reader *reader, struct native_type *array)
{
    const struct native_type undivided = *array;
    struct native_type *inner = NULL;
    struct child_list list = child_list_of(array->ref);
    for (size_t count = 0; child_list_next(&list); count++) {
        struct dwarf_entry range;
        entry_read(&range, list.child);
        /* Fortran stores its arrays column by column. */
        if (count == DIMENSION_LIMIT ||
            (inner && dwarf_unit_mangling(list.child.unit) == MANGLING_FORTRAN)) {
            array->kind = TYPE_UNSUPPORTED;
            return;
        }
        if (inner) {
            inner = inner->target = arena_copy(&reader->arena, &undivided, sizeof(undivided));
            inner->has_size = false;
            inner->name = NULL;
        } else {
            inner = array;
        }
        read_bounds(inner, &range);
    }
}

static void read_type(struct variable_reader *reader, struct native_type *type,
                      const struct dwarf_entry *entry)
{
    *type = (struct native_type){
        .kind = entry->ref.unit ? kind_of_tag(entry->tag) : TYPE_VOID,
        .tag = entry->tag,
        .is_declaration = entry->at[AT_DECLARATION].number != 0,
        .has_size = attribute_is_constant(entry->at[AT_BYTE_SIZE]),
        .size = entry->at[AT_BYTE_SIZE].number,
        .name = entry_string(entry, AT_NAME),
        .ref = entry->ref,
        .target_ref = entry_referent(entry, AT_TYPE),
    };
    uint64_t encoding = entry->at[AT_ENCODING].number;
    if (entry->tag == DW_TAG_base_type) {
        classify_base_type(type, encoding);
    } else if (type->kind == TYPE_ENUM) {
        type->is_signed = encoding == DW_ATE_signed;
    } else if (type->kind == TYPE_ARRAY) {
        read_dimensions(reader, type);
    } else if (!type->has_size && (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE)) {
        type->has_size = true;
        type->size = entry->ref.unit->format.address_size;
    }
    /* A reference that leads nowhere, as into a missing supplement, is not void. */
    if (entry->at[AT_UNUSUAL_LAYOUT].form ||
        (entry->at[AT_TYPE].form && !type->target_ref.unit && type->kind == TYPE_ALIAS)) {
        type->kind = TYPE_UNSUPPORTED;
    }
}

struct native_type *type_at(struct variable_reader *reader, struct entry_ref ref)
{
    void **slot = map_slot(&reader->types, entry_key(ref));
    if (!*slot) {
        struct dwarf_entry entry;
        entry_read(&entry, ref);
        struct entry_ref in_type_unit = entry_referent(&entry, AT_SIGNATURE);
        if (in_type_unit.unit) {
            entry_read(&entry, in_type_unit);
        }
        *slot = ARENA_NEW(&reader->arena, struct native_type, 1);
        read_type(reader, *slot, &entry);
    }
    return *slot;
}

struct native_type *type_target(struct variable_reader *reader, struct native_type *type)
{
    if (!type->target) {
        type->target = type_at(reader, type->target_ref);
    }
    return type->target;
}

struct native_type *type_strip(struct variable_reader *reader, struct native_type *type)
{
    for (int i = 0; i < CHAIN_LIMIT && type->kind == TYPE_ALIAS; i++) {
        type = type_target(reader, type);
    }
    return type;
}

bool type_size(struct variable_reader *reader, struct native_type *type, uint64_t *size)
{
    *size = 1;
    for (int i = 0; i < CHAIN_LIMIT; i++, type = type_target(reader, type)) {
        if (type->has_size) {
            return !__builtin_mul_overflow(*size, type->size, size);
        }
        bool is_multiple = type->kind == TYPE_ARRAY && type->has_length &&
                           !__builtin_mul_overflow(*size, type->length, size);
        if (!is_multiple && type->kind != TYPE_ALIAS && type->kind != TYPE_ENUM) {
            break;
        }
    }
    return false;
}

/* DWARF 2 writes even a plain offset as an expression. A virtual base's is a real one. */
static bool read_member_offset(const struct dwarf_entry *entry, uint64_t *offset)
{
    struct attribute_value location = entry->at[AT_MEMBER_LOCATION];
    if (location.form != DW_FORM_block) {
        *offset = location.number;
        return !location.form || attribute_is_constant(location);
    }
    struct cursor code = cursor_over(attribute_block(location), entry->ref.unit->session.encoding);
    bool is_plain = cursor_u8(&code) == DW_OP_plus_uconst;
    *offset = cursor_uleb128(&code);
    return is_plain && !code.failed && cursor_left(&code) == 0;
}

/* False for what takes no fixed place in the object, such as a static member. */
static bool read_member(struct variable_reader *reader, struct entry_ref ref,
                        struct type_member *member)
{
    struct dwarf_entry entry;
    uint64_t offset = 0;
    if (!entry_read(&entry, ref) || !read_member_offset(&entry, &offset) ||
        entry.at[AT_DECLARATION].number || entry.at[AT_EXTERNAL].number) {
        return false;
    }
    *member = (struct type_member){
        .name = dwarf_unit_string(ref.unit, entry.at[AT_NAME]),
        .type = entry_referent(&entry, AT_TYPE),
        .bit_offset = offset * BYTE_BITS + entry.at[AT_DATA_BIT_OFFSET].number,
        .bit_size = entry.at[AT_BIT_SIZE].number,
        .value = entry.at[AT_CONSTANT].number,
        .is_base = entry.tag == DW_TAG_inheritance,
        .has_value = attribute_is_constant(entry.at[AT_CONSTANT]),
    };
    /* Before DWARF 4, a bit-field counts from the top bit of the integer that holds it. */
    if (entry.at[AT_BIT_OFFSET].form) {
        uint64_t from_top = entry.at[AT_BIT_OFFSET].number;
        uint64_t size = entry.at[AT_BYTE_SIZE].number;
        if (size == 0 && !type_size(reader, type_at(reader, member->type), &size)) {
            return false;
        }
        member->bit_offset += reader->memory.encoding.big_endian
                                  ? from_top
                                  : size * BYTE_BITS - from_top - member->bit_size;
    }
    return true;
}

static struct type_members keep_members(struct variable_reader *reader, struct type_members *list)
{
    struct type_members kept = {
        arena_copy(&reader->arena, list->items, list->count * sizeof(*list->items)), list->count,
        0};
    VECTOR_DEINIT(list);
    return kept;
}

/* As rustc writes them: each variant is one member, and the one with no value is the default. */
static void read_variants(struct variable_reader *reader, struct native_type *type,
                          struct entry_ref part)
{
    struct type_members variants = {0};
    struct dwarf_entry entry;
    entry_read(&entry, part);
    read_member(reader, entry_referent(&entry, AT_DISCRIMINANT), &type->discriminant);
    for (struct child_list list = child_list_of(part);
         child_list_next(&list) && variants.count < MEMBER_LIMIT;) {
        struct child_list members = child_list_of(list.child);
        struct type_member variant;
        if (list.tag == DW_TAG_variant && child_list_next(&members) &&
            read_member(reader, members.child, &variant) && entry_read(&entry, list.child)) {
            variant.value = entry.at[AT_DISCRIMINANT_VALUE].number;
            variant.has_value = entry.at[AT_DISCRIMINANT_VALUE].form != 0;
            VECTOR_PUSH(&variants, variant);
        }
    }
    type->variants = keep_members(reader, &variants);
}

const struct type_members *type_members(struct variable_reader *reader, struct native_type *type)
{
    if (type->has_members) {
        return &type->members;
    }
    type->has_members = true;
    struct type_members members = {0};
    for (struct child_list list = child_list_of(type->ref);
         child_list_next(&list) && members.count < MEMBER_LIMIT;) {
        struct type_member member;
        bool is_member = list.tag == DW_TAG_member || list.tag == DW_TAG_inheritance ||
                         list.tag == DW_TAG_enumerator || list.tag == DW_TAG_formal_parameter;
        if (is_member && read_member(reader, list.child, &member)) {
            VECTOR_PUSH(&members, member);
        } else if (list.tag == DW_TAG_variant_part && type_language(type) == DW_LANG_Rust) {
            read_variants(reader, type, list.child);
        } else if (list.tag == DW_TAG_template_type_parameter &&
                   !type->first_template_argument.unit &&
                   read_member(reader, list.child, &member)) {
            type->first_template_argument = member.type;
        }
    }
    type->members = keep_members(reader, &members);
    return &type->members;
}
