/* Entries of DWARF as a tree: their attributes, their children, and what they inherit. */
#pragma once

#include "symbol/dwarf/unit.h"

/* `unit` is NULL for none. */
struct entry_ref {
    struct dwarf_unit *unit;
    uint64_t offset;
};

/* Tells entries of all files apart. */
static inline uint64_t entry_key(struct entry_ref ref)
{
    return ref.unit ? (uintptr_t)ref.unit->entries.bytes.data + ref.offset : 0;
}

struct dwarf_entry {
    struct entry_ref ref;
    uint16_t tag; /* zero, with no attributes, if there is no such entry */
    struct attribute_value at[ATTRIBUTE_COUNT];
};

bool entry_read(struct dwarf_entry *entry, struct entry_ref ref);
struct entry_ref entry_follow(struct dwarf_unit *unit, struct attribute_value reference);

static inline struct entry_ref entry_referent(const struct dwarf_entry *entry,
                                              enum attribute attribute)
{
    return entry_follow(entry->ref.unit, entry->at[attribute]);
}

/* Whether the attribute is a plain number, not an expression or a reference. */
bool attribute_is_constant(struct attribute_value value);

/* Empty if the attribute is no block or expression. */
static inline struct bytes attribute_block(struct attribute_value value)
{
    return value.form == DW_FORM_block ? (struct bytes){value.data, value.number}
                                       : (struct bytes){0};
}

/* With the unit that its strings and references count from. */
struct inherited_attribute {
    struct dwarf_unit *unit;
    struct attribute_value value;
};

/* The entry's own attribute, or else that of its abstract origin or specification. */
struct inherited_attribute entry_inherit(const struct dwarf_entry *entry, enum attribute attribute);
/* The same for a string. NULL if there is none. */
const char *entry_string(const struct dwarf_entry *entry, enum attribute attribute);

struct child_list {
    struct entry_ref child; /* the current one */
    uint16_t tag;
    struct debug_entry place;
    struct cursor rest;
};

/* for (struct child_list list = child_list_of(parent); child_list_next(&list);) */
struct child_list child_list_of(struct entry_ref parent);
bool child_list_next(struct child_list *list);
