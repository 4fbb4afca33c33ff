#include "symbol/dwarf_unit.h"

static enum attribute attribute_of(Dwarf_Half code)
{
    switch (code) {
    case DW_AT_name:
        return AT_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return AT_LINKAGE_NAME;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return AT_ORIGIN;
    case DW_AT_low_pc:
        return AT_LOW_PC;
    case DW_AT_high_pc:
        return AT_HIGH_PC;
    case DW_AT_ranges:
        return AT_RANGES;
    case DW_AT_call_file:
        return AT_CALL_FILE;
    case DW_AT_call_line:
        return AT_CALL_LINE;
    case DW_AT_call_column:
        return AT_CALL_COLUMN;
    case DW_AT_GNU_discriminator:
        return AT_DISCRIMINATOR;
    case DW_AT_language:
        return AT_LANGUAGE;
    case DW_AT_comp_dir:
        return AT_DIRECTORY;
    case DW_AT_stmt_list:
        return AT_LINE_PROGRAM;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return AT_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
        return AT_SPLIT_ID;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return AT_ADDRESS_BASE;
    case DW_AT_str_offsets_base:
        return AT_STRING_OFFSETS_BASE;
    case DW_AT_rnglists_base:
        return AT_RANGE_LISTS_BASE;
    case DW_AT_GNU_ranges_base:
        return AT_SPLIT_RANGES_BASE;
    default:
        return ROOT_ATTRIBUTE_COUNT;
    }
}

/* Forms that differ only in their width become one. */
static int read_value(Dwarf_Attribute attribute, struct value *value, Dwarf_Error *error)
{
    Dwarf_Unsigned number = 0;
    char *string = NULL;
    int result = libdwarf.dwarf_whatform(attribute, &value->form, error);
    if (result != DW_DLV_OK) {
        return result;
    }
    switch (value->form) {
    case DW_FORM_string:
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        result = libdwarf.dwarf_formstring(attribute, &string, error);
        break;
    case DW_FORM_strx:
    case DW_FORM_strx1 ... DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        value->form = DW_FORM_strx;
        result = libdwarf.dwarf_get_debug_str_index(attribute, &number, error);
        break;
    case DW_FORM_addr:
        result = libdwarf.dwarf_formaddr(attribute, &number, error);
        break;
    case DW_FORM_addrx:
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        value->form = DW_FORM_addrx;
        result = libdwarf.dwarf_get_debug_addr_index(attribute, &number, error);
        break;
    case DW_FORM_ref1 ... DW_FORM_ref_udata:
        value->form = DW_FORM_ref_udata;
        result = libdwarf.dwarf_global_formref(attribute, &number, error);
        break;
    case DW_FORM_ref_addr:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
        result = libdwarf.dwarf_global_formref(attribute, &number, error);
        break;
    case DW_FORM_ref_sig8:
        return DW_DLV_NO_ENTRY;
    case DW_FORM_sdata:
    case DW_FORM_implicit_const:
        result = libdwarf.dwarf_formsdata(attribute, (Dwarf_Signed *)&number, error);
        break;
    default:
        result = libdwarf.dwarf_formudata(attribute, &number, error);
    }
    value->number = number;
    value->string = string;
    return result;
}

void dwarf_unit_read_entry(struct dwarf_unit *unit, Dwarf_Die entry, struct value *attributes,
                           size_t count)
{
    struct dwarf_session *session = &unit->session;
    Dwarf_Attribute *list = NULL;
    Dwarf_Signed length = 0;
    memset(attributes, 0, count * sizeof(*attributes));
    if (!dwarf_ok(session, libdwarf.dwarf_attrlist(entry, &list, &length, &session->error))) {
        return;
    }
    for (Dwarf_Signed i = 0; i < length; i++) {
        Dwarf_Half code = 0;
        struct value value = {0};
        dwarf_ok(session, libdwarf.dwarf_whatattr(list[i], &code, &session->error));
        enum attribute attribute = attribute_of(code);
        if (attribute < count && dwarf_ok(session, read_value(list[i], &value, &session->error))) {
            attributes[attribute] = value;
        }
        libdwarf.dwarf_dealloc_attribute(list[i]);
    }
    libdwarf.dwarf_dealloc(session->debug, list, DW_DLA_LIST);
}

bool dwarf_unit_open(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset,
                     const struct dwarf_unit *skeleton)
{
    *unit = (struct dwarf_unit){.file = file, .skeleton = skeleton ? skeleton : unit};
    struct dwarf_session *session = &unit->session;
    struct cursor start = dwarf_file_cursor(file, SECTION_INFO, offset);
    struct cursor end = start;
    dwarf_read_contribution(&end, &unit->offset_size);
    session->encoding = file->object->encoding;
    memcpy(session->sections, file->sections, sizeof(session->sections));
    session->sections[SECTION_INFO] = cursor_bytes(&start, end.offset - start.offset);
    session->sections[SECTION_ADDRESSES] = unit->skeleton->file->sections[SECTION_ADDRESSES];

    Dwarf_Half address_size = 0;
    Dwarf_Half type = 0;
    Dwarf_Sig8 id = {0};
    Dwarf_Unsigned next = 0;
    if (!dwarf_session_begin(session) ||
        !dwarf_ok(session, libdwarf.dwarf_next_cu_header_d(
                               session->debug, true, NULL, &unit->version, NULL, &address_size,
                               NULL, NULL, &id, NULL, &next, &type, &session->error)) ||
        !dwarf_ok(session, libdwarf.dwarf_siblingof_b(session->debug, NULL, true, &unit->root,
                                                      &session->error))) {
        return false;
    }
    unit->address_size = (uint8_t)address_size;
    dwarf_unit_read_entry(unit, unit->root, unit->attributes, ROOT_ATTRIBUTE_COUNT);
    unit->split_id = unit->attributes[AT_SPLIT_ID].form
                         ? unit->attributes[AT_SPLIT_ID].number
                         : decode_unsigned(&id, sizeof(id), session->encoding.big_endian);
    if (skeleton && unit->version >= 5) {
        /* A split unit's tables start right after their headers. */
        uint64_t length_size = unit->offset_size == 8 ? 12 : 4;
        unit->attributes[AT_STRING_OFFSETS_BASE].number = length_size + 4;
        unit->attributes[AT_RANGE_LISTS_BASE].number = length_size + 8;
    }
    return true;
}

void dwarf_unit_close(struct dwarf_unit *unit)
{
    if (unit->root) {
        libdwarf.dwarf_dealloc_die(unit->root);
    }
    unit->root = NULL;
    dwarf_session_end(&unit->session);
}

static const char *string_at(const struct dwarf_file *file, uint64_t offset)
{
    if (!file) {
        return NULL;
    }
    struct cursor strings = dwarf_file_cursor(file, SECTION_STRINGS, offset);
    const char *string = cursor_string(&strings);
    return strings.failed ? NULL : string;
}

const char *dwarf_unit_string(const struct dwarf_unit *unit, struct value value)
{
    if (value.form == DW_FORM_GNU_strp_alt || value.form == DW_FORM_strp_sup) {
        return string_at(unit->file->supplement, value.number);
    }
    if (value.form != DW_FORM_strx) {
        return value.string;
    }
    struct cursor offsets = dwarf_file_cursor(unit->file, SECTION_STRING_OFFSETS,
                                              unit->attributes[AT_STRING_OFFSETS_BASE].number +
                                                  value.number * unit->offset_size);
    uint64_t offset = cursor_unsigned(&offsets, unit->offset_size);
    return offsets.failed ? NULL : string_at(unit->file, offset);
}

struct dwarf_unit *dwarf_unit_follow(struct dwarf_unit *unit, struct value reference,
                                     uint64_t *offset)
{
    if (reference.form == DW_FORM_ref_udata) {
        *offset = reference.number;
        return unit;
    }
    struct dwarf_file *file =
        reference.form == DW_FORM_ref_addr ? unit->file : unit->file->supplement;
    size_t below = reference.form && file ? count_at_or_below(file->units.items, file->units.count,
                                                              sizeof(uint64_t), reference.number)
                                          : 0;
    if (below == 0) {
        return NULL;
    }
    uint64_t start = file->units.items[below - 1];
    void **slot = map_slot(&file->open_units, start);
    if (!*slot) {
        /* It stays open for as long as this worker lives: other units will want it too. */
        *slot = allocate_zeroed(1, sizeof(struct dwarf_unit));
        dwarf_unit_open(*slot, file, start, unit->skeleton == unit ? NULL : unit->skeleton);
    }
    struct dwarf_unit *other = *slot;
    *offset = reference.number - start;
    return other->root ? other : NULL;
}
