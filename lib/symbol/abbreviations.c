#include "symbol/abbreviations.h"

#include "symbol/encode.h"

#include <dwarf.h>

enum {
    SIZE_VARIES = UINT8_MAX,
    FIRST_FILLER =
        DW_AT_lo_user + 0x1000, /* libdwarf 2 wants each attribute to have its own code */
};

/* Part of an entry: some bytes, then a value that must be looked at. The last step has no form. */
struct attribute_step {
    uint32_t skipped;
    uint16_t form;
    bool is_sibling;
};

struct attribute_field {
    uint64_t name, form;
    int64_t constant; /* of DW_FORM_implicit_const */
    enum attribute attribute;
};

struct fields {
    struct attribute_field *items;
    size_t count, capacity;
    uint32_t present; /* a bit for each enum attribute */
    bool is_declaration;
};

static enum attribute attribute_of(uint64_t name)
{
    switch (name) {
    case DW_AT_name:
        return AT_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return AT_LINKAGE_NAME;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return AT_ORIGIN;
    case DW_AT_low_pc:
        return AT_LOW_PC;
    case DW_AT_high_pc:
        return AT_HIGH_PC;
    case DW_AT_ranges:
        return AT_RANGES;
    case DW_AT_call_file:
        return AT_CALL_FILE;
    case DW_AT_call_line:
        return AT_CALL_LINE;
    case DW_AT_call_column:
        return AT_CALL_COLUMN;
    case DW_AT_GNU_discriminator:
        return AT_DISCRIMINATOR;
    case DW_AT_language:
        return AT_LANGUAGE;
    case DW_AT_comp_dir:
        return AT_DIRECTORY;
    case DW_AT_stmt_list:
        return AT_LINE_PROGRAM;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return AT_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
        return AT_SPLIT_ID;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return AT_ADDRESS_BASE;
    case DW_AT_str_offsets_base:
        return AT_STRING_OFFSETS_BASE;
    case DW_AT_rnglists_base:
        return AT_RANGE_LISTS_BASE;
    case DW_AT_GNU_ranges_base:
        return AT_SPLIT_RANGES_BASE;
    default:
        return AT_UNUSED;
    }
}

static enum role role_of(uint64_t tag, const struct fields *fields)
{
    switch (tag) {
    case DW_TAG_subprogram:
        if (fields->present & (1U << AT_LOW_PC | 1U << AT_RANGES)) {
            return ROLE_FUNCTION;
        }
        return fields->is_declaration ? ROLE_OTHER : ROLE_ABSTRACT_FUNCTION;
    case DW_TAG_inlined_subroutine:
        return ROLE_INLINED_CALL;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return ROLE_CONTAINER;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_interface_type:
        return ROLE_TYPE;
    default:
        return ROLE_OTHER;
    }
}

static bool is_read_by_libdwarf(uint64_t tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_entry_point || tag == DW_TAG_compile_unit || tag == DW_TAG_partial_unit ||
           tag == DW_TAG_skeleton_unit || tag == DW_TAG_type_unit;
}

static uint8_t size_of_form(uint64_t form, struct unit_format format)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
        return 2;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_strx1 ... DW_FORM_strx4:
        return (uint8_t)(form - DW_FORM_strx1 + 1);
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
        return (uint8_t)(form - DW_FORM_addrx1 + 1);
    case DW_FORM_addr:
        return format.address_size;
    case DW_FORM_ref_addr:
        return format.version == 2 ? format.address_size : format.offset_size;
    case DW_FORM_sec_offset:
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_GNU_ref_alt:
        return format.offset_size;
    default:
        return SIZE_VARIES;
    }
}

static void read_fields(struct cursor *section, struct fields *fields)
{
    *fields = (struct fields){.items = fields->items, .capacity = fields->capacity};
    for (;;) {
        struct attribute_field field = {.name = cursor_uleb128(section)};
        field.form = cursor_uleb128(section);
        if (field.form == 0) {
            return;
        }
        field.constant = field.form == DW_FORM_implicit_const ? cursor_sleb128(section) : 0;
        field.attribute = attribute_of(field.name);
        fields->present |= 1U << field.attribute;
        fields->is_declaration |= field.name == DW_AT_declaration;
        VECTOR_PUSH(fields, field);
    }
}

static void add_steps(struct abbreviations *table, const struct fields *fields, bool has_children)
{
    uint32_t skipped = 0;
    for (size_t i = 0; i < fields->count; i++) {
        struct attribute_field field = fields->items[i];
        uint8_t size = size_of_form(field.form, table->format);
        bool is_sibling = has_children && field.name == DW_AT_sibling &&
                          field.form >= DW_FORM_ref1 && field.form <= DW_FORM_ref_udata;
        if (is_sibling || size == SIZE_VARIES) {
            uint16_t form = (uint16_t)min_u64(field.form, UINT16_MAX);
            VECTOR_PUSH(&table->steps, (struct attribute_step){skipped, form, is_sibling});
            skipped = 0;
        } else {
            skipped += size;
        }
    }
    VECTOR_PUSH(&table->steps, (struct attribute_step){.skipped = skipped});
}

static void show(struct abbreviations *table, struct attribute_field field)
{
    struct abbreviation *abbreviation = VECTOR_LAST(&table->list);
    bool is_filler = field.attribute >= ROOT_ATTRIBUTE_COUNT;
    encode_uleb128(&table->shown,
                   is_filler ? FIRST_FILLER + abbreviation->shown_count : field.name);
    encode_uleb128(&table->shown, field.form);
    if (field.form == DW_FORM_implicit_const) {
        encode_sleb128(&table->shown, field.constant);
    }
    VECTOR_PUSH(&table->shown_attributes, (uint8_t)field.attribute);
    abbreviation->shown_count++;
}

static void show_filler(struct abbreviations *table, uint64_t size)
{
    static const uint8_t forms[] = {DW_FORM_data16, DW_FORM_data8, DW_FORM_data4, DW_FORM_data2,
                                    DW_FORM_data1};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        for (uint8_t part = size_of_form(forms[i], table->format); size >= part; size -= part) {
            show(table, (struct attribute_field){.attribute = AT_UNUSED, .form = forms[i]});
        }
    }
}

/* libdwarf cannot read references to a supplement, and 20210528 takes 3-byte indexes for 4. */
static void show_in_known_form(struct abbreviations *table, struct attribute_field field)
{
    bool has_third_byte = field.form == DW_FORM_strx3 || field.form == DW_FORM_addrx3;
    field.form = field.form == DW_FORM_ref_sup4   ? DW_FORM_data4
                 : field.form == DW_FORM_ref_sup8 ? DW_FORM_data8
                 : field.form == DW_FORM_strx3    ? DW_FORM_strx2
                 : field.form == DW_FORM_addrx3   ? DW_FORM_addrx2
                                                  : field.form;
    show(table, field);
    if (has_third_byte) {
        show(table, (struct attribute_field){.attribute = AT_THIRD_BYTE, .form = DW_FORM_data1});
    }
}

static void show_fields(struct abbreviations *table, const struct fields *fields)
{
    uint32_t used = fields->present & ~(1U << AT_UNUSED);
    if (used & 1U << AT_LINKAGE_NAME) {
        used &= ~(1U << AT_NAME | 1U << AT_ORIGIN);
    }
    uint64_t filler = 0;
    for (size_t i = 0; i < fields->count && used != 0; i++) {
        struct attribute_field field = fields->items[i];
        uint8_t size = size_of_form(field.form, table->format);
        field.attribute = used & 1U << field.attribute ? field.attribute : AT_UNUSED;
        used &= ~(1U << field.attribute);
        if (field.attribute == AT_UNUSED && size != SIZE_VARIES) {
            filler += size;
        } else {
            show_filler(table, filler);
            show_in_known_form(table, field);
            filler = 0;
        }
    }
    encode_uleb128(&table->shown, 0);
    encode_uleb128(&table->shown, 0);
}

void abbreviations_init(struct abbreviations *table, struct cursor section,
                        struct unit_format format, uint64_t last_code)
{
    *table = (struct abbreviations){.format = format};
    struct fields fields = {0};
    for (uint64_t code; (code = cursor_uleb128(&section)) != 0;) {
        uint64_t tag = cursor_uleb128(&section);
        bool has_children = cursor_u8(&section) != DW_CHILDREN_no;
        read_fields(&section, &fields);
        struct abbreviation abbreviation = {.code = code,
                                            .first_step = (uint32_t)table->steps.count,
                                            .first_shown = (uint32_t)table->shown_attributes.count,
                                            .role = (uint8_t)role_of(tag, &fields),
                                            .has_children = has_children};
        VECTOR_PUSH(&table->list, abbreviation);
        add_steps(table, &fields, has_children);
        if (is_read_by_libdwarf(tag)) {
            encode_uleb128(&table->shown, code);
            encode_uleb128(&table->shown, tag);
            buffer_append_char(&table->shown, DW_CHILDREN_no);
            show_fields(table, &fields);
        }
        if (code == last_code) {
            break;
        }
    }
    encode_uleb128(&table->shown, 0);
    VECTOR_SORT_BY_KEY(&table->list);
    VECTOR_DEINIT(&fields);
}

void abbreviations_deinit(struct abbreviations *table)
{
    VECTOR_DEINIT(&table->list);
    VECTOR_DEINIT(&table->steps);
    VECTOR_DEINIT(&table->shown_attributes);
    buffer_deinit(&table->shown);
}

static inline const struct abbreviation *find_code(const struct abbreviations *table, uint64_t code)
{
    const struct abbreviation *list = table->list.items;
    if (code <= table->list.count && list[code - 1].code == code) {
        return &list[code - 1];
    }
    size_t below = count_at_or_below(list, table->list.count, sizeof(*list), code);
    return below > 0 && list[below - 1].code == code ? &list[below - 1] : NULL;
}

/* Returns the value if it is a reference within the unit. */
static inline __attribute__((always_inline)) uint64_t
step_over_value(struct cursor *unit, uint64_t form, struct unit_format format)
{
    form = form == DW_FORM_indirect ? cursor_uleb128(unit) : form;
    switch (form) {
    case DW_FORM_ref4:
        return cursor_u32(unit);
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref8:
        return cursor_unsigned(unit, size_of_form(form, format));
    case DW_FORM_ref_udata:
    case DW_FORM_udata:
    case DW_FORM_sdata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_str_index:
    case DW_FORM_GNU_addr_index:
        return cursor_uleb128(unit);
    case DW_FORM_string:
        while (cursor_u8(unit) != '\0') {
        }
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_skip(unit, cursor_uleb128(unit));
        break;
    case DW_FORM_block1:
        cursor_skip(unit, cursor_u8(unit));
        break;
    case DW_FORM_block2:
        cursor_skip(unit, cursor_u16(unit));
        break;
    case DW_FORM_block4:
        cursor_skip(unit, cursor_u32(unit));
        break;
    default:
        cursor_skip(unit, size_of_form(form, format) == SIZE_VARIES ? UINT64_MAX
                                                                    : size_of_form(form, format));
    }
    return 0;
}

static inline __attribute__((always_inline)) struct debug_entry
step_over_entry(const struct abbreviations *table, struct cursor *unit)
{
    struct debug_entry entry = {.offset = unit->offset};
    /* Some compilers leave out the ends of a unit's last lists. */
    uint64_t code = cursor_more(unit) ? cursor_uleb128(unit) : 0;
    if (code == 0) {
        return entry;
    }
    entry.abbreviation = find_code(table, code);
    if (!entry.abbreviation) {
        cursor_fail(unit);
        return entry;
    }
    for (const struct attribute_step *step = &table->steps.items[entry.abbreviation->first_step];;
         step++) {
        cursor_skip(unit, step->skipped);
        if (step->form == 0) {
            return entry;
        }
        uint64_t value = step_over_value(unit, step->form, table->format);
        entry.sibling = step->is_sibling ? value : entry.sibling;
    }
}

struct debug_entry abbreviations_find_entry(const struct abbreviations *table, struct cursor *unit,
                                            unsigned roles)
{
    struct cursor cursor = *unit; /* so that it can stay in registers */
    size_t depth = 0;
    for (;;) {
        struct debug_entry entry = step_over_entry(table, &cursor);
        const struct abbreviation *abbreviation = entry.abbreviation;
        if (cursor.failed || (depth == 0 && (!abbreviation || (abbreviation->role & roles)))) {
            *unit = cursor;
            return cursor.failed ? (struct debug_entry){0} : entry;
        }
        if (entry.sibling > cursor.offset) {
            cursor_seek(&cursor, entry.sibling);
        } else {
            depth = abbreviation ? depth + abbreviation->has_children : depth - 1;
        }
    }
}
