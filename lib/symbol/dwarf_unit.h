/*
 * One unit and its entries. libdwarf is shown that unit alone, since it finds any other by parsing
 * all those before it. So whatever leads out of the unit is followed here: references, the indexes
 * of split DWARF, and range lists.
 */
#pragma once

#include "symbol/dwarf_session.h"

/* An attribute's value, before it is looked up in any other section. `form` is zero if absent. */
struct value {
    uint16_t form;
    uint64_t number;
    const char *string;
};

enum attribute {
    AT_NAME,
    AT_LINKAGE_NAME,
    AT_ORIGIN, /* the abstract origin, or the specification */
    AT_LOW_PC,
    AT_HIGH_PC,
    AT_RANGES,
    AT_CALL_FILE,
    AT_CALL_LINE,
    AT_CALL_COLUMN,
    AT_DISCRIMINATOR,
    ENTRY_ATTRIBUTE_COUNT,
    /* Of a unit's root entry only. */
    AT_LANGUAGE = ENTRY_ATTRIBUTE_COUNT,
    AT_DIRECTORY,
    AT_LINE_PROGRAM,
    AT_SPLIT_NAME,
    AT_SPLIT_ID,
    AT_ADDRESS_BASE,
    AT_STRING_OFFSETS_BASE,
    AT_RANGE_LISTS_BASE,
    AT_SPLIT_RANGES_BASE,
    ROOT_ATTRIBUTE_COUNT,
};

struct dwarf_unit {
    struct dwarf_session session;
    struct dwarf_file *file;
    const struct dwarf_unit *skeleton; /* of a split unit, else the unit itself */
    Dwarf_Die root;
    struct value attributes[ROOT_ATTRIBUTE_COUNT];
    uint16_t version;
    uint8_t address_size, offset_size;
    uint64_t split_id;
};

/* `skeleton` is NULL but for a split unit. Close the unit even if this fails. */
bool dwarf_unit_open(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset,
                     const struct dwarf_unit *skeleton);
void dwarf_unit_close(struct dwarf_unit *unit);

/* Fills in the first `count` attributes. */
void dwarf_unit_read_entry(struct dwarf_unit *unit, Dwarf_Die entry, struct value *attributes,
                           size_t count);
/* NULL if absent. */
const char *dwarf_unit_string(const struct dwarf_unit *unit, struct value value);
/* The unit that a reference leads to, and the offset within it. NULL if it leads nowhere. */
struct dwarf_unit *dwarf_unit_follow(struct dwarf_unit *unit, struct value reference,
                                     uint64_t *offset);

/* Adds a span with that value for each range of an entry that the linker kept. */
void dwarf_unit_add_ranges(const struct dwarf_unit *unit, const struct value *attributes,
                           uint32_t value, struct spans *spans);
