#include "symbol/dwarf/index.h"

#include "symbol/dwarf/session.h"

/* Part of an entry: some bytes, then a value that must be looked at. The last step has no form. */
struct attribute_step {
    uint32_t skipped;
    uint16_t form;
    bool is_sibling;
};

static enum entry_role role_of(uint64_t tag, bool has_code, bool is_declaration)
{
    switch (tag) {
    case DW_TAG_subprogram:
        if (has_code) {
            return ROLE_FUNCTION;
        }
        return is_declaration ? ROLE_OTHER : ROLE_ABSTRACT_FUNCTION;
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

static void add_abbreviation(struct entry_index *index, struct cursor *section, uint64_t code)
{
    struct abbreviation abbreviation = {.code = code, .first_step = (uint32_t)index->steps.count};
    abbreviation.tag = (uint16_t)cursor_uleb128(section);
    abbreviation.has_children = cursor_u8(section) != DW_CHILDREN_no;
    abbreviation.attributes = section->offset;
    bool has_code = false;
    bool is_declaration = false;
    uint32_t skipped = 0;
    for (struct attribute_specification next; (next = entry_index_next_attribute(section)).form;) {
        has_code |= next.name == DW_AT_low_pc || next.name == DW_AT_ranges;
        is_declaration |= next.name == DW_AT_declaration;
        index->has_misread_forms |= libdwarf_misreads(next.form);
        uint8_t size = form_size(next.form, index->format);
        bool is_sibling = abbreviation.has_children && next.name == DW_AT_sibling &&
                          next.form >= DW_FORM_ref1 && next.form <= DW_FORM_ref_udata;
        if (is_sibling || size == FORM_SIZE_VARIES) {
            uint16_t form = (uint16_t)min_u64(next.form, UINT16_MAX);
            VECTOR_PUSH(&index->steps, (struct attribute_step){skipped, form, is_sibling});
            skipped = 0;
        } else {
            skipped += size;
        }
    }
    VECTOR_PUSH(&index->steps, (struct attribute_step){.skipped = skipped});
    abbreviation.role = (uint8_t)role_of(abbreviation.tag, has_code, is_declaration);
    VECTOR_PUSH(&index->abbreviations, abbreviation);
}

void entry_index_init(struct entry_index *index, struct cursor section, struct unit_format format,
                      uint64_t last_code)
{
    *index = (struct entry_index){.format = format};
    for (uint64_t code; (code = cursor_uleb128(&section)) != 0;) {
        add_abbreviation(index, &section, code);
        if (code == last_code) {
            break;
        }
    }
    VECTOR_SORT_BY_KEY(&index->abbreviations);
}

void entry_index_deinit(struct entry_index *index)
{
    VECTOR_DEINIT(&index->abbreviations);
    VECTOR_DEINIT(&index->steps);
}

static inline const struct abbreviation *find_code(const struct entry_index *index, uint64_t code)
{
    const struct abbreviation *list = index->abbreviations.items;
    if (code <= index->abbreviations.count && list[code - 1].code == code) {
        return &list[code - 1];
    }
    size_t below = count_at_or_below(list, index->abbreviations.count, sizeof(*list), code);
    return below > 0 && list[below - 1].code == code ? &list[below - 1] : NULL;
}

static inline __attribute__((always_inline)) struct debug_entry
step_over_entry(const struct entry_index *index, struct cursor *unit)
{
    struct debug_entry entry = {.offset = unit->offset};
    /* Some compilers leave out the ends of a unit's last lists. */
    uint64_t code = cursor_more(unit) ? cursor_uleb128(unit) : 0;
    if (code == 0) {
        return entry;
    }
    entry.abbreviation = find_code(index, code);
    if (!entry.abbreviation) {
        cursor_fail(unit);
        return entry;
    }
    for (const struct attribute_step *step = &index->steps.items[entry.abbreviation->first_step];;
         step++) {
        cursor_skip(unit, step->skipped);
        if (step->form == 0) {
            return entry;
        }
        uint64_t value = form_step_over(unit, step->form, index->format).number;
        entry.sibling = step->is_sibling ? value : entry.sibling;
    }
}

struct debug_entry entry_index_find(const struct entry_index *index, struct cursor *unit,
                                    unsigned roles)
{
    struct cursor cursor = *unit; /* so that it can stay in registers */
    size_t depth = 0;
    for (;;) {
        struct debug_entry entry = step_over_entry(index, &cursor);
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

void entry_index_skip_children(const struct entry_index *index, struct cursor *unit,
                               struct debug_entry entry)
{
    if (entry.sibling > unit->offset) {
        cursor_seek(unit, entry.sibling);
    } else if (entry.abbreviation && entry.abbreviation->has_children) {
        entry_index_find(index, unit, 0);
    }
}
