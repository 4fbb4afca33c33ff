/*
 * Finds which entries of a unit to ask libdwarf for. Most entries describe types and declarations,
 * and libdwarf allocates each one that it passes, so they are stepped over here by their
 * abbreviations. Only tags and offsets come from here; attributes.h reads the values.
 */
#pragma once

#include "base/vector.h"
#include "symbol/dwarf/forms.h"

/* What an entry is to a search for code. */
enum entry_role {
    ROLE_OTHER = 1 << 0,
    ROLE_CONTAINER = 1 << 1,
    ROLE_TYPE = 1 << 2,
    ROLE_ABSTRACT_FUNCTION = 1 << 3, /* has no code, but the methods of its local classes may */
    ROLE_FUNCTION = 1 << 4,
    ROLE_INLINED_CALL = 1 << 5,
    ROLE_ANY = UINT8_MAX,
};

struct abbreviation {
    uint64_t code;
    uint64_t attributes; /* the offset of its list of attributes, in .debug_abbrev */
    uint32_t first_step;
    uint16_t tag;
    uint8_t role;
    bool has_children;
};

struct entry_index {
    struct unit_format format;
    VECTOR(struct abbreviation) abbreviations; /* sorted by code */
    VECTOR(struct attribute_step) steps;
    bool has_misread_forms; /* see libdwarf_misreads */
};

/* Reads a table of abbreviations up to `last_code`, or all of it for zero. */
void entry_index_init(struct entry_index *index, struct cursor section, struct unit_format format,
                      uint64_t last_code);
void entry_index_deinit(struct entry_index *index);

/* One attribute of an abbreviation. The list ends with one whose form is zero. */
struct attribute_specification {
    uint64_t name, form;
    int64_t constant; /* of DW_FORM_implicit_const */
};

static inline struct attribute_specification entry_index_next_attribute(struct cursor *section)
{
    struct attribute_specification attribute = {.name = cursor_uleb128(section)};
    attribute.form = cursor_uleb128(section);
    attribute.constant = attribute.form == DW_FORM_implicit_const ? cursor_sleb128(section) : 0;
    return attribute;
}

struct debug_entry {
    const struct abbreviation *abbreviation; /* NULL at the end of a list of children */
    uint64_t offset;
    uint64_t sibling; /* its offset, or zero if the entry does not say */
};

/*
 * Finds the next entry in a list that has one of the `roles`, and leaves the cursor at its first
 * child if it has any. Damage fails the cursor.
 */
struct debug_entry entry_index_find(const struct entry_index *index, struct cursor *unit,
                                    unsigned roles);
/* Moves the cursor from where entry_index_find left it to the entry's next sibling. */
void entry_index_skip_children(const struct entry_index *index, struct cursor *unit,
                               struct debug_entry entry);
