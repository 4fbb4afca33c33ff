/*
 * One unit and its entries. libdwarf is shown that unit alone, since it finds any other by parsing
 * all those before it. So whatever leads out of the unit is followed here: references, the indexes
 * of split DWARF, and range lists.
 */
#pragma once

#include "symbol/abbreviations.h"
#include "symbol/dwarf_session.h"

/* An attribute's value, before it is looked up in any other section. `form` is zero if absent. */
struct attribute_value {
    uint16_t form;
    uint64_t number;
    const char *string;
};

struct dwarf_unit {
    struct dwarf_session session;
    struct dwarf_file *file;
    const struct dwarf_unit *skeleton; /* of a split unit, else the unit itself */
    struct unit_format format;
    struct abbreviations abbreviations;
    struct cursor entries; /* over the unit, at its root entry */
    struct attribute_value attributes[ROOT_ATTRIBUTE_COUNT];
    uint64_t split_id;
    bool is_open;
};

/* `skeleton` is NULL but for a split unit. Close the unit even if this fails. */
bool dwarf_unit_open(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset,
                     const struct dwarf_unit *skeleton);
/* Likewise, but no entry other than the root can be read. */
bool dwarf_unit_open_root(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset);
void dwarf_unit_close(struct dwarf_unit *unit);

/* Fills in the first `count` attributes. */
void dwarf_unit_read_entry(struct dwarf_unit *unit, struct debug_entry entry,
                           struct attribute_value *attributes, size_t count);
struct debug_entry dwarf_unit_entry_at(struct dwarf_unit *unit, uint64_t offset);
/* NULL if absent. */
const char *dwarf_unit_string(const struct dwarf_unit *unit, struct attribute_value value);
/* The unit that a reference leads to, and the offset within it. NULL if it leads nowhere. */
struct dwarf_unit *dwarf_unit_follow(struct dwarf_unit *unit, struct attribute_value reference,
                                     uint64_t *offset);

/* Adds a span with that value for each range of an entry that the linker kept. */
void dwarf_unit_add_ranges(const struct dwarf_unit *unit, const struct attribute_value *attributes,
                           uint32_t value, struct spans *spans);
