/* A file's DWARF sections, and the tables that say where its units are. */
#pragma once

#include "symbol/tables/tables.h"

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREVIATIONS,
    SECTION_STRINGS,
    SECTION_LINES,
    SECTION_LINE_STRINGS,
    SECTION_STRING_OFFSETS,
    SECTION_ADDRESSES,
    LIBDWARF_SECTION_COUNT, /* lists.h reads the lists, since they lead out of a unit */
    SECTION_RANGES = LIBDWARF_SECTION_COUNT,
    SECTION_RANGE_LISTS,
    SECTION_ADDRESS_RANGES,
    NAMING_SECTION_COUNT, /* only variables need the rest */
    SECTION_LOCATIONS = NAMING_SECTION_COUNT,
    SECTION_LOCATION_LISTS,
    SECTION_TYPES,
    SECTION_COUNT,
};

extern const char *const dwarf_section_names[SECTION_COUNT];

struct dwarf_file {
    struct object *object;
    struct bytes sections[SECTION_COUNT];
    enum dwarf_section loaded;       /* how many of them */
    struct unit_offsets units;       /* see dwarf_file_units */
    bool has_stray_bytes;            /* after those units */
    struct dwarf_file *supplement;   /* what dwz moved out, or NULL */
    struct dwarf_unit *shared_units; /* see dwarf_unit_shared */
    struct map open_units;           /* the same, by their place */
    struct map type_units;           /* by signature, once a reference needs one */
};

/*
 * Loads the sections below `end` that a zeroed or partly loaded file lacks. `suffix` is "" or
 * ".dwo". False, with whatever else there is loaded, if a section is damaged.
 */
bool dwarf_file_load(struct dwarf_file *file, struct object *object, const char *suffix,
                     enum dwarf_section end);
void dwarf_file_deinit(struct dwarf_file *file);

/* Narrows a loaded .dwp file to the parts of one unit, as if that were a .dwo file. */
bool dwarf_file_from_package(struct dwarf_file *file, const struct dwarf_file *package,
                             uint64_t id);

/* Reads a unit's or table's length, which also gives the size of offsets, and steps past it. */
struct cursor dwarf_read_contribution(struct cursor *section, uint8_t *offset_size);
struct cursor dwarf_file_cursor(const struct dwarf_file *file, enum dwarf_section section,
                                uint64_t offset);

/* Listed on first use, since that touches every part of SECTION_INFO. */
const struct unit_offsets *dwarf_file_units(struct dwarf_file *file);

/* Linkers leave the code that they dropped at address 0 or 1, or at the very top. */
bool dwarf_file_has_code_at(const struct dwarf_file *file, uint64_t address);

/* Adds the units that .debug_aranges lists, and a span for each range, whose value numbers them. */
void dwarf_file_address_ranges(const struct dwarf_file *file, struct unit_offsets *units,
                               struct spans *spans);
