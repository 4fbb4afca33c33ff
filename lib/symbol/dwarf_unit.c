#include "symbol/dwarf_unit.h"

/* After their lengths. */
enum { STRING_OFFSETS_HEADER_SIZE = 4, RANGE_LISTS_HEADER_SIZE = 8 };

/* Forms that differ only in their width become one. */
static int read_value(Dwarf_Attribute attribute, struct attribute_value *value, Dwarf_Error *error)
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

static void read_attributes(struct dwarf_unit *unit, const struct abbreviation *abbreviation,
                            Dwarf_Attribute *list, struct attribute_value *attributes, size_t count)
{
    struct dwarf_session *session = &unit->session;
    const uint8_t *shown = unit->abbreviations.shown_attributes.items + abbreviation->first_shown;
    for (size_t i = 0; i < abbreviation->shown_count; i++) {
        struct attribute_value third = {0};
        if (shown[i] < count) {
            struct attribute_value *value = &attributes[shown[i]];
            if (!dwarf_ok(session, read_value(list[i], value, &session->error))) {
                *value = (struct attribute_value){0};
            }
        } else if (shown[i] == AT_THIRD_BYTE && shown[i - 1] < count &&
                   dwarf_ok(session, read_value(list[i], &third, &session->error))) {
            uint64_t *index = &attributes[shown[i - 1]].number;
            *index = session->encoding.big_endian ? *index << 8 | third.number
                                                  : *index | third.number << 16;
        }
    }
}

void dwarf_unit_read_entry(struct dwarf_unit *unit, struct debug_entry entry,
                           struct attribute_value *attributes, size_t count)
{
    struct dwarf_session *session = &unit->session;
    Dwarf_Die die = NULL;
    Dwarf_Attribute *list = NULL;
    Dwarf_Signed length = 0;
    memset(attributes, 0, count * sizeof(*attributes));
    if (!entry.abbreviation || entry.abbreviation->shown_count == 0 ||
        !dwarf_ok(session, libdwarf.dwarf_offdie_b(session->debug, entry.offset, true, &die,
                                                   &session->error))) {
        return;
    }
    if (dwarf_ok(session, libdwarf.dwarf_attrlist(die, &list, &length, &session->error))) {
        if (length == entry.abbreviation->shown_count) {
            read_attributes(unit, entry.abbreviation, list, attributes, count);
        } else {
            session->damaged = true;
        }
        for (Dwarf_Signed i = 0; i < length; i++) {
            libdwarf.dwarf_dealloc_attribute(list[i]);
        }
        libdwarf.dwarf_dealloc(session->debug, list, DW_DLA_LIST);
    }
    libdwarf.dwarf_dealloc_die(die);
}

struct debug_entry dwarf_unit_entry_at(struct dwarf_unit *unit, uint64_t offset)
{
    struct cursor entries = cursor_at(unit->entries, offset);
    struct debug_entry entry = abbreviations_find_entry(&unit->abbreviations, &entries, ROLE_ANY);
    unit->session.damaged |= entries.failed;
    return entry;
}

/* Returns the offset of the unit's abbreviations. */
static uint64_t read_header(struct dwarf_unit *unit, uint64_t offset)
{
    struct unit_format *format = &unit->format;
    struct cursor start = dwarf_file_cursor(unit->file, SECTION_INFO, offset);
    struct cursor end = start;
    struct cursor header = dwarf_read_contribution(&end, &format->offset_size);
    format->version = cursor_u16(&header);
    uint8_t type = format->version >= 5 ? cursor_u8(&header) : DW_UT_compile;
    format->address_size = format->version >= 5 ? cursor_u8(&header) : 0;
    uint64_t abbreviations = cursor_unsigned(&header, format->offset_size);
    format->address_size = format->version >= 5 ? format->address_size : cursor_u8(&header);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile) {
        unit->split_id = cursor_u64(&header);
    } else if (type == DW_UT_type || type == DW_UT_split_type) {
        cursor_skip(&header, sizeof(Dwarf_Sig8) + format->offset_size);
    }
    unit->entries = cursor_slice(&start, end.offset - start.offset);
    cursor_seek(&unit->entries, unit->entries.bytes.size - cursor_left(&header));
    return abbreviations;
}

static bool open_unit(struct dwarf_unit *unit, uint64_t offset, bool only_root)
{
    struct dwarf_session *session = &unit->session;
    struct dwarf_file *file = unit->file;
    uint64_t abbreviations = read_header(unit, offset);
    struct cursor root = unit->entries;
    abbreviations_init(&unit->abbreviations,
                       dwarf_file_cursor(file, SECTION_ABBREVIATIONS, abbreviations), unit->format,
                       only_root ? cursor_uleb128(&root) : 0);
    session->encoding = file->object->encoding;
    memcpy(session->sections, file->sections, sizeof(session->sections));
    session->sections[SECTION_INFO] = unit->entries.bytes;
    session->sections[SECTION_ABBREVIATIONS] = buffer_bytes(&unit->abbreviations.shown);
    session->sections[SECTION_ADDRESSES] = unit->skeleton->file->sections[SECTION_ADDRESSES];
    session->abbreviations_offset = abbreviations;
    struct debug_entry entry = dwarf_unit_entry_at(unit, unit->entries.offset);
    if (!entry.abbreviation || !dwarf_session_begin(session)) {
        return false;
    }
    dwarf_unit_read_entry(unit, entry, unit->attributes, ROOT_ATTRIBUTE_COUNT);
    if (unit->attributes[AT_SPLIT_ID].form) {
        unit->split_id = unit->attributes[AT_SPLIT_ID].number;
    }
    if (unit->skeleton != unit && unit->format.version >= 5) {
        /* A split unit's tables start right after their headers. */
        uint64_t length_size = unit->format.offset_size == 8 ? 12 : 4;
        unit->attributes[AT_STRING_OFFSETS_BASE].number = length_size + STRING_OFFSETS_HEADER_SIZE;
        unit->attributes[AT_RANGE_LISTS_BASE].number = length_size + RANGE_LISTS_HEADER_SIZE;
    }
    unit->is_open = true;
    return true;
}

bool dwarf_unit_open(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset,
                     const struct dwarf_unit *skeleton)
{
    *unit = (struct dwarf_unit){.file = file, .skeleton = skeleton ? skeleton : unit};
    return open_unit(unit, offset, false);
}

bool dwarf_unit_open_root(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset)
{
    *unit = (struct dwarf_unit){.file = file, .skeleton = unit};
    return open_unit(unit, offset, true);
}

void dwarf_unit_close(struct dwarf_unit *unit)
{
    dwarf_session_end(&unit->session);
    abbreviations_deinit(&unit->abbreviations);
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

const char *dwarf_unit_string(const struct dwarf_unit *unit, struct attribute_value value)
{
    if (value.form == DW_FORM_GNU_strp_alt || value.form == DW_FORM_strp_sup) {
        return string_at(unit->file->supplement, value.number);
    }
    if (value.form != DW_FORM_strx) {
        return value.string;
    }
    struct cursor offsets = dwarf_file_cursor(unit->file, SECTION_STRING_OFFSETS,
                                              unit->attributes[AT_STRING_OFFSETS_BASE].number +
                                                  value.number * unit->format.offset_size);
    uint64_t offset = cursor_unsigned(&offsets, unit->format.offset_size);
    return offsets.failed ? NULL : string_at(unit->file, offset);
}

struct dwarf_unit *dwarf_unit_follow(struct dwarf_unit *unit, struct attribute_value reference,
                                     uint64_t *offset)
{
    if (reference.form == DW_FORM_ref_udata) {
        *offset = reference.number;
        return unit;
    }
    /* A reference to a supplement comes in several forms, and even as a constant. */
    struct dwarf_file *file =
        reference.form == DW_FORM_ref_addr ? unit->file : unit->file->supplement;
    if (!reference.form || !file) {
        return NULL;
    }
    const struct unit_offsets *units = dwarf_file_units(file);
    size_t below =
        count_at_or_below(units->items, units->count, sizeof(uint64_t), reference.number);
    if (below == 0) {
        return NULL;
    }
    uint64_t start = units->items[below - 1];
    void **slot = map_slot(&file->open_units, start);
    if (!*slot) {
        /* It stays open for as long as this worker lives: other units will want it too. */
        *slot = allocate_zeroed(1, sizeof(struct dwarf_unit));
        dwarf_unit_open(*slot, file, start, unit->skeleton == unit ? NULL : unit->skeleton);
    }
    struct dwarf_unit *other = *slot;
    *offset = reference.number - start;
    unit->session.damaged |= !other->is_open;
    return other->is_open ? other : NULL;
}
