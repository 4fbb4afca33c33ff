/* The attributes of one entry, as libdwarf reads them. */
#pragma once

#include "symbol/dwarf/index.h"

/* Those that btkit uses. A reader asks for the ones below a count, so the commonest come first. */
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
    SCOPE_ATTRIBUTE_COUNT,

    /* Of a unit's root entry. */
    AT_LANGUAGE = SCOPE_ATTRIBUTE_COUNT,
    AT_PRODUCER,
    AT_DIRECTORY,
    AT_LINE_PROGRAM,
    AT_SPLIT_NAME,
    AT_SPLIT_ID,
    AT_ADDRESS_BASE,
    AT_STRING_OFFSETS_BASE,
    AT_RANGE_LISTS_BASE,
    AT_LOCATION_LISTS_BASE,
    AT_SPLIT_RANGES_BASE,
    ROOT_ATTRIBUTE_COUNT,

    /* Of variables, types and call sites. */
    AT_TYPE = ROOT_ATTRIBUTE_COUNT,
    AT_LOCATION,
    AT_CONSTANT,
    AT_FRAME_BASE,
    AT_DECLARATION,
    AT_EXTERNAL,
    AT_SIGNATURE,
    AT_BYTE_SIZE,
    AT_ENCODING,
    AT_MEMBER_LOCATION,
    AT_BIT_SIZE,
    AT_BIT_OFFSET,
    AT_DATA_BIT_OFFSET,
    AT_LOWER_BOUND,
    AT_UPPER_BOUND,
    AT_ELEMENT_COUNT,
    AT_UNUSUAL_LAYOUT, /* a stride, a bias, a byte order, or data that lies elsewhere */
    AT_DISCRIMINANT,
    AT_DISCRIMINANT_VALUE,
    AT_RETURN_PC,
    AT_CALL_PC,
    AT_CALLEE,
    AT_CALL_TARGET,
    AT_CALL_VALUE,
    AT_CALL_PARAMETER,
    AT_TAIL_CALL,
    AT_ALL_TAIL_CALLS,
    ATTRIBUTE_COUNT,
};

struct dwarf_unit;

/*
 * Fills in the first `count` attributes. Forms that differ only in their width become one:
 * DW_FORM_strx, DW_FORM_addrx, DW_FORM_block, and DW_FORM_ref_udata for a reference in the unit.
 */
void attributes_read(struct dwarf_unit *unit, struct debug_entry entry,
                     struct attribute_value *attributes, size_t count);
