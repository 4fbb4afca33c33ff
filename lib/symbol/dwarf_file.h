/* A file's DWARF sections, and the tables that say where its units are. */
#pragma once

#include "symbol/tables.h"

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREVIATIONS,
    SECTION_STRINGS,
    SECTION_LINES,
    SECTION_LINE_STRINGS,
    SECTION_STRING_OFFSETS,
    SECTION_ADDRESSES,
    SECTION_RANGES,
    SECTION_RANGE_LISTS,
    SECTION_ADDRESS_RANGES,
    SECTION_COUNT,
};

extern const char *const dwarf_section_names[SECTION_COUNT];

struct dwarf_file {
    struct object *object;
    struct bytes sections[SECTION_COUNT];
    struct unit_offsets units;     /* see dwarf_file_units */
    bool has_stray_bytes;          /* after those units */
    struct dwarf_file *supplement; /* what dwz moved out, or NULL */
    struct map open_units;         /* by offset: those that other units referred to */
};

/* `suffix` is "" or ".dwo". False, with whatever else there is loaded, if a section is damaged. */
bool dwarf_file_load(struct dwarf_file *file, struct object *object, const char *suffix);
void dwarf_file_deinit(struct dwarf_file *file);

/* Narrows a loaded .dwp file to the parts of one unit, as if that were a .dwo file. */
bool dwarf_file_from_package(struct dwarf_file *file, const struct dwarf_file *package,
                             uint64_t id);

/* Reads a length field, which also gives the size of offsets, and steps past what it covers. */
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
