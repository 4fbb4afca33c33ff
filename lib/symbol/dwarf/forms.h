/* How many bytes an attribute takes, which is what stepping over an entry needs to know. */
#pragma once

#include "base/cursor.h"

#include <dwarf.h>

/* What the sizes of forms depend on. */
struct unit_format {
    uint16_t version;
    uint8_t address_size, offset_size;
};

/* An attribute's value, before it is looked up in any other section. `form` is zero if absent. */
struct attribute_value {
    uint16_t form;
    uint64_t number;  /* of a block, its size */
    const void *data; /* a string or a block */
};

enum { FORM_SIZE_VARIES = UINT8_MAX };

uint8_t form_size(uint64_t form, struct unit_format format);

static inline struct attribute_value form_block(struct cursor *unit, uint64_t size)
{
    struct bytes block = cursor_bytes(unit, size);
    return (struct attribute_value){DW_FORM_block, block.size, block.data};
}

/* Steps over a value, and returns it. An unknown form fails the cursor. */
static inline __attribute__((always_inline)) struct attribute_value
form_step_over(struct cursor *unit, uint64_t form, struct unit_format format)
{
    form = form == DW_FORM_indirect ? cursor_uleb128(unit) : form;
    struct attribute_value value = {.form = (uint16_t)form};
    switch (form) {
    case DW_FORM_ref4: /* the usual form of DW_AT_sibling */
        value.number = cursor_u32(unit);
        return value;
    case DW_FORM_ref_udata:
    case DW_FORM_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_str_index:
    case DW_FORM_GNU_addr_index:
        value.number = cursor_uleb128(unit);
        return value;
    case DW_FORM_sdata:
        value.number = (uint64_t)cursor_sleb128(unit);
        return value;
    case DW_FORM_string:
        value.data = unit->bytes.data + unit->offset;
        while (cursor_u8(unit) != '\0') {
        }
        return value;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return form_block(unit, cursor_uleb128(unit));
    case DW_FORM_block1:
        return form_block(unit, cursor_u8(unit));
    case DW_FORM_block2:
        return form_block(unit, cursor_u16(unit));
    case DW_FORM_block4:
        return form_block(unit, cursor_u32(unit));
    case DW_FORM_data16:
        return form_block(unit, form_size(form, format));
    case DW_FORM_flag_present:
        value.number = 1;
        return value;
    default:
        value.number = cursor_unsigned(unit, form_size(form, format));
        return value;
    }
}
