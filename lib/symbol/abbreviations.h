/*
 * A unit's abbreviations say how each entry is laid out. Stepping from entry to entry with them is
 * many times faster than with libdwarf, which is asked to read only the entries that describe code.
 * It allocates every attribute that it knows of, so it is shown abbreviations that leave out the
 * rest, and that replace the forms which it misreads.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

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
    AT_UNUSED = ROOT_ATTRIBUTE_COUNT,
    AT_THIRD_BYTE, /* of the index that comes before it */
};

/* What an entry is to a search for code. */
enum role {
    ROLE_OTHER = 1 << 0,
    ROLE_CONTAINER = 1 << 1,
    ROLE_TYPE = 1 << 2,
    ROLE_ABSTRACT_FUNCTION = 1 << 3, /* has no code, but the methods of its local classes may */
    ROLE_FUNCTION = 1 << 4,
    ROLE_INLINED_CALL = 1 << 5,
    ROLE_ANY = UINT8_MAX,
};

/* What the sizes of forms depend on. */
struct unit_format {
    uint16_t version;
    uint8_t address_size, offset_size;
};

struct abbreviation {
    uint64_t code;
    uint32_t first_step;
    uint32_t first_shown, shown_count; /* in `shown_attributes` */
    uint8_t role;
    bool has_children;
};

struct abbreviations {
    struct unit_format format;
    VECTOR(struct abbreviation) list; /* sorted by code */
    VECTOR(struct attribute_step) steps;
    struct buffer shown;              /* the table for libdwarf */
    VECTOR(uint8_t) shown_attributes; /* an enum attribute for each one in that table */
};

/* Reads a table up to the abbreviation `last_code`, or all of it for zero. */
void abbreviations_init(struct abbreviations *table, struct cursor section,
                        struct unit_format format, uint64_t last_code);
void abbreviations_deinit(struct abbreviations *table);

struct debug_entry {
    const struct abbreviation *abbreviation; /* NULL at the end of a list of children */
    uint64_t offset;
    uint64_t sibling; /* its offset, or zero if the entry does not say */
};

/*
 * Finds the next entry in a list that has one of the `roles`, and leaves the cursor at its first
 * child if it has any. Damage fails the cursor.
 */
struct debug_entry abbreviations_find_entry(const struct abbreviations *table, struct cursor *unit,
                                            unsigned roles);
