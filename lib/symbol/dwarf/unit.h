/*
 * One unit and its entries. libdwarf reaches a unit by parsing all those before it, so each unit
 * has a handle of its own, whose .debug_info starts at that unit. Offsets count from there too.
 * Whatever leads out of the unit is followed here: references, and the indexes of split DWARF.
 */
#pragma once

#include "symbol/demangle.h"
#include "symbol/dwarf/attributes.h"
#include "symbol/dwarf/session.h"

struct dwarf_unit {
    struct dwarf_session session;
    struct dwarf_file *file;
    struct dwarf_unit *skeleton; /* of a split unit, else the unit itself */
    struct unit_format format;
    struct entry_index index;
    struct cursor entries; /* over the unit, at its root entry */
    struct attribute_value attributes[ROOT_ATTRIBUTE_COUNT];
    uint64_t id;          /* of a split unit, its skeleton, or a type unit */
    uint64_t type_offset; /* of a type unit: where the type is */
    bool is_open;
    struct dwarf_unit *next_shared;
};

/* `skeleton` is NULL but for a split unit. Close the unit even if this fails. */
bool dwarf_unit_open(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset,
                     struct dwarf_unit *skeleton);
/* Likewise, but no entry other than the root can be read. */
bool dwarf_unit_open_root(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset);
void dwarf_unit_close(struct dwarf_unit *unit);
/* A unit that stays open until dwarf_file_deinit, for all who ask. NULL if it is damaged. */
struct dwarf_unit *dwarf_unit_shared(struct dwarf_file *file, uint64_t offset,
                                     struct dwarf_unit *skeleton);

/* Whether its language is Ada or Fortran. */
enum mangling dwarf_unit_mangling(const struct dwarf_unit *unit);
struct debug_entry dwarf_unit_entry_at(struct dwarf_unit *unit, uint64_t offset);
/* NULL if absent. */
const char *dwarf_unit_string(const struct dwarf_unit *unit, struct attribute_value value);
/* An entry of .debug_addr. */
uint64_t dwarf_unit_indexed_address(const struct dwarf_unit *unit, uint64_t index);
uint64_t dwarf_unit_address(const struct dwarf_unit *unit, struct attribute_value value);
/* The unit that a reference leads to, and the offset within it. NULL if it leads nowhere. */
struct dwarf_unit *dwarf_unit_follow(struct dwarf_unit *unit, struct attribute_value reference,
                                     uint64_t *offset);
