#include "symbol/dwarf/attributes.h"

#include "symbol/dwarf/unit.h"

/* One more than the attribute, so that zero means none. */
static const uint8_t standard_attributes[] = {
    [DW_AT_name] = 1 + AT_NAME,
    [DW_AT_linkage_name] = 1 + AT_LINKAGE_NAME,
    [DW_AT_abstract_origin] = 1 + AT_ORIGIN,
    [DW_AT_specification] = 1 + AT_ORIGIN,
    [DW_AT_low_pc] = 1 + AT_LOW_PC,
    [DW_AT_high_pc] = 1 + AT_HIGH_PC,
    [DW_AT_ranges] = 1 + AT_RANGES,
    [DW_AT_call_file] = 1 + AT_CALL_FILE,
    [DW_AT_call_line] = 1 + AT_CALL_LINE,
    [DW_AT_call_column] = 1 + AT_CALL_COLUMN,
    [DW_AT_language] = 1 + AT_LANGUAGE,
    [DW_AT_producer] = 1 + AT_PRODUCER,
    [DW_AT_comp_dir] = 1 + AT_DIRECTORY,
    [DW_AT_stmt_list] = 1 + AT_LINE_PROGRAM,
    [DW_AT_dwo_name] = 1 + AT_SPLIT_NAME,
    [DW_AT_addr_base] = 1 + AT_ADDRESS_BASE,
    [DW_AT_str_offsets_base] = 1 + AT_STRING_OFFSETS_BASE,
    [DW_AT_rnglists_base] = 1 + AT_RANGE_LISTS_BASE,
    [DW_AT_loclists_base] = 1 + AT_LOCATION_LISTS_BASE,
    [DW_AT_type] = 1 + AT_TYPE,
    [DW_AT_location] = 1 + AT_LOCATION,
    [DW_AT_const_value] = 1 + AT_CONSTANT,
    [DW_AT_frame_base] = 1 + AT_FRAME_BASE,
    [DW_AT_declaration] = 1 + AT_DECLARATION,
    [DW_AT_external] = 1 + AT_EXTERNAL,
    [DW_AT_signature] = 1 + AT_SIGNATURE,
    [DW_AT_byte_size] = 1 + AT_BYTE_SIZE,
    [DW_AT_encoding] = 1 + AT_ENCODING,
    [DW_AT_data_member_location] = 1 + AT_MEMBER_LOCATION,
    [DW_AT_bit_size] = 1 + AT_BIT_SIZE,
    [DW_AT_bit_offset] = 1 + AT_BIT_OFFSET,
    [DW_AT_data_bit_offset] = 1 + AT_DATA_BIT_OFFSET,
    [DW_AT_lower_bound] = 1 + AT_LOWER_BOUND,
    [DW_AT_upper_bound] = 1 + AT_UPPER_BOUND,
    [DW_AT_count] = 1 + AT_ELEMENT_COUNT,
    [DW_AT_data_location] = 1 + AT_UNUSUAL_LAYOUT,
    [DW_AT_byte_stride] = 1 + AT_UNUSUAL_LAYOUT,
    [DW_AT_bit_stride] = 1 + AT_UNUSUAL_LAYOUT,
    [DW_AT_discr] = 1 + AT_DISCRIMINANT,
    [DW_AT_discr_value] = 1 + AT_DISCRIMINANT_VALUE,
    [DW_AT_call_return_pc] = 1 + AT_RETURN_PC,
    [DW_AT_call_pc] = 1 + AT_CALL_PC,
    [DW_AT_endianity] = 1 + AT_UNUSUAL_LAYOUT,
    [DW_AT_call_origin] = 1 + AT_CALLEE,
    [DW_AT_call_target] = 1 + AT_CALL_TARGET,
    [DW_AT_call_value] = 1 + AT_CALL_VALUE,
    [DW_AT_call_parameter] = 1 + AT_CALL_PARAMETER,
    [DW_AT_call_tail_call] = 1 + AT_TAIL_CALL,
    [DW_AT_call_all_calls] = 1 + AT_ALL_TAIL_CALLS,
    [DW_AT_call_all_tail_calls] = 1 + AT_ALL_TAIL_CALLS,
};

/* ATTRIBUTE_COUNT for one that btkit does not use. */
static size_t attribute_of(uint64_t name)
{
    if (name < COUNT_OF(standard_attributes) && standard_attributes[name]) {
        return standard_attributes[name] - 1U;
    }
    switch (name) {
    case DW_AT_MIPS_linkage_name:
        return AT_LINKAGE_NAME;
    case DW_AT_GNU_discriminator:
        return AT_DISCRIMINATOR;
    case DW_AT_GNU_dwo_name:
        return AT_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
        return AT_SPLIT_ID;
    case DW_AT_GNU_addr_base:
        return AT_ADDRESS_BASE;
    case DW_AT_GNU_ranges_base:
        return AT_SPLIT_RANGES_BASE;
    case DW_AT_GNU_call_site_target:
        return AT_CALL_TARGET;
    case DW_AT_GNU_call_site_value:
        return AT_CALL_VALUE;
    case DW_AT_GNU_bias:
        return AT_UNUSUAL_LAYOUT;
    case DW_AT_GNU_tail_call:
        return AT_TAIL_CALL;
    case DW_AT_GNU_all_call_sites:
    case DW_AT_GNU_all_tail_call_sites:
        return AT_ALL_TAIL_CALLS;
    default:
        return ATTRIBUTE_COUNT;
    }
}

static uint16_t general_form(uint16_t form)
{
    switch (form) {
    case DW_FORM_strx1 ... DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return DW_FORM_strx;
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        return DW_FORM_addrx;
    case DW_FORM_ref1 ... DW_FORM_ref8:
        return DW_FORM_ref_udata;
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
        return DW_FORM_block;
    case DW_FORM_flag_present:
        return DW_FORM_flag;
    default:
        return form;
    }
}

/* Each of the three kinds of block has a call of its own. */
static int read_block(struct dwarf_session *session, Dwarf_Attribute attribute,
                      struct attribute_value *value)
{
    Dwarf_Unsigned size = 0;
    Dwarf_Ptr data = NULL;
    Dwarf_Block *block = NULL;
    Dwarf_Form_Data16 wide;
    int result = DW_DLV_OK;
    if (value->form == DW_FORM_exprloc) {
        result = libdwarf.dwarf_formexprloc(attribute, &size, &data, &session->error);
    } else if (value->form == DW_FORM_data16) {
        result = libdwarf.dwarf_formdata16(attribute, &wide, &session->error);
        size = sizeof(wide);
        data = result == DW_DLV_OK ? arena_copy(&session->copies, &wide, size) : NULL;
    } else if ((result = libdwarf.dwarf_formblock(attribute, &block, &session->error)) ==
               DW_DLV_OK) {
        size = block->bl_len;
        data = block->bl_data;
        libdwarf.dwarf_dealloc(session->debug, block, DW_DLA_BLOCK);
    }
    *value = (struct attribute_value){DW_FORM_block, size, data};
    return result;
}

static int read_value(struct dwarf_session *session, Dwarf_Attribute attribute,
                      struct attribute_value *value)
{
    Dwarf_Error *error = &session->error;
    Dwarf_Unsigned number = 0;
    Dwarf_Bool flag = 0;
    Dwarf_Sig8 signature = {0};
    char *string = NULL;
    int result = libdwarf.dwarf_whatform(attribute, &value->form, error);
    if (result != DW_DLV_OK) {
        return result;
    }
    value->form = general_form(value->form);
    switch (value->form) {
    case DW_FORM_string:
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        result = libdwarf.dwarf_formstring(attribute, &string, error);
        break;
    case DW_FORM_strx:
        result = libdwarf.dwarf_get_debug_str_index(attribute, &number, error);
        break;
    case DW_FORM_addr:
        result = libdwarf.dwarf_formaddr(attribute, &number, error);
        break;
    case DW_FORM_addrx:
        result = libdwarf.dwarf_get_debug_addr_index(attribute, &number, error);
        break;
    case DW_FORM_ref_udata:
    case DW_FORM_ref_addr:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
        result = libdwarf.dwarf_global_formref(attribute, &number, error);
        break;
    case DW_FORM_ref_sig8:
        result = libdwarf.dwarf_formsig8(attribute, &signature, error);
        number = decode_unsigned(&signature, sizeof(signature), session->encoding.big_endian);
        break;
    case DW_FORM_sdata:
    case DW_FORM_implicit_const:
        result = libdwarf.dwarf_formsdata(attribute, (Dwarf_Signed *)&number, error);
        break;
    case DW_FORM_flag:
        result = libdwarf.dwarf_formflag(attribute, &flag, error);
        number = flag != 0;
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
    case DW_FORM_data16:
        return read_block(session, attribute, value);
    default:
        result = libdwarf.dwarf_formudata(attribute, &number, error);
    }
    value->number = number;
    value->data = string;
    return result;
}

static void read_with_libdwarf(struct dwarf_session *session, struct debug_entry entry,
                               struct attribute_value *attributes, size_t count)
{
    Dwarf_Die die = dwarf_session_entry(session, entry.offset);
    Dwarf_Attribute *list = NULL;
    Dwarf_Signed length = 0;
    if (!die) {
        return;
    }
    if (dwarf_ok(session, libdwarf.dwarf_attrlist(die, &list, &length, &session->error))) {
        for (Dwarf_Signed i = 0; i < length; i++) {
            Dwarf_Half name = 0;
            dwarf_ok(session, libdwarf.dwarf_whatattr(list[i], &name, &session->error));
            size_t slot = attribute_of(name);
            if (slot < count && !attributes[slot].form &&
                !dwarf_ok(session, read_value(session, list[i], &attributes[slot]))) {
                attributes[slot] = (struct attribute_value){0};
            }
            libdwarf.dwarf_dealloc_attribute(list[i]);
        }
        libdwarf.dwarf_dealloc(session->debug, list, DW_DLA_LIST);
    }
    libdwarf.dwarf_dealloc_die(die);
}

/* The work-around for libdwarf_misreads: keeps the values that stepping over the entry passes. */
static void read_by_stepping(struct dwarf_unit *unit, struct debug_entry entry,
                             struct attribute_value *attributes, size_t count)
{
    struct cursor values = cursor_at(unit->entries, entry.offset);
    struct cursor list =
        dwarf_file_cursor(unit->file, SECTION_ABBREVIATIONS, entry.abbreviation->attributes);
    cursor_uleb128(&values); /* the abbreviation's code */
    for (struct attribute_specification next; (next = entry_index_next_attribute(&list)).form;) {
        struct attribute_value value =
            next.form == DW_FORM_implicit_const
                ? (struct attribute_value){DW_FORM_implicit_const, (uint64_t)next.constant, NULL}
                : form_step_over(&values, next.form, unit->format);
        size_t slot = attribute_of(next.name);
        if (slot < count && !attributes[slot].form && !values.failed) {
            value.form = general_form(value.form);
            attributes[slot] = value;
        }
    }
}

void attributes_read(struct dwarf_unit *unit, struct debug_entry entry,
                     struct attribute_value *attributes, size_t count)
{
    memset(attributes, 0, count * sizeof(*attributes));
    if (entry.abbreviation && unit->index.has_misread_forms) {
        read_by_stepping(unit, entry, attributes, count);
    } else if (entry.abbreviation) {
        read_with_libdwarf(&unit->session, entry, attributes, count);
    }
}
