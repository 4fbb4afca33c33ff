#include "symbol/dwarf/unit.h"

/* After their lengths. */
enum { STRING_OFFSETS_HEADER_SIZE = 4, LISTS_HEADER_SIZE = 8 };

enum mangling dwarf_unit_mangling(const struct dwarf_unit *unit)
{
    switch (unit->attributes[AT_LANGUAGE].number) {
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
        return MANGLING_ADA;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return MANGLING_FORTRAN;
    default:
        return MANGLING_EVIDENT;
    }
}

struct debug_entry dwarf_unit_entry_at(struct dwarf_unit *unit, uint64_t offset)
{
    struct cursor entries = cursor_at(unit->entries, offset);
    struct debug_entry entry = entry_index_find(&unit->index, &entries, ROLE_ANY);
    unit->session.damaged |= entries.failed;
    return entry;
}

/* Returns the offset of the unit's abbreviations. */
static uint64_t read_header(struct dwarf_unit *unit, enum dwarf_section section, uint64_t offset)
{
    struct unit_format *format = &unit->format;
    struct cursor start = dwarf_file_cursor(unit->file, section, offset);
    struct cursor end = start;
    struct cursor header = dwarf_read_contribution(&end, &format->offset_size);
    format->version = cursor_u16(&header);
    uint8_t type = section == SECTION_TYPES ? DW_UT_type : DW_UT_compile;
    type = format->version >= 5 ? cursor_u8(&header) : type;
    format->address_size = format->version >= 5 ? cursor_u8(&header) : 0;
    uint64_t abbreviations = cursor_unsigned(&header, format->offset_size);
    format->address_size = format->version >= 5 ? format->address_size : cursor_u8(&header);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile) {
        unit->id = cursor_u64(&header);
    } else if (type == DW_UT_type || type == DW_UT_split_type) {
        unit->id = cursor_u64(&header);
        unit->type_offset = cursor_unsigned(&header, format->offset_size);
    }
    unit->entries = cursor_slice(&start, end.offset - start.offset);
    cursor_seek(&unit->entries, unit->entries.bytes.size - cursor_left(&header));
    return abbreviations;
}

static bool open_unit(struct dwarf_unit *unit, enum dwarf_section section, uint64_t offset,
                      bool only_root)
{
    struct dwarf_session *session = &unit->session;
    struct dwarf_file *file = unit->file;
    uint64_t abbreviations = read_header(unit, section, offset);
    struct cursor root = unit->entries;
    entry_index_init(&unit->index, dwarf_file_cursor(file, SECTION_ABBREVIATIONS, abbreviations),
                     unit->format, only_root ? cursor_uleb128(&root) : 0);
    struct cursor from_unit = dwarf_file_cursor(file, section, offset);
    session->encoding = file->object->encoding;
    session->in_types_section = section == SECTION_TYPES;
    memcpy(session->sections, file->sections, sizeof(session->sections));
    session->sections[SECTION_INFO] = cursor_bytes(&from_unit, cursor_left(&from_unit));
    session->sections[SECTION_ADDRESSES] = unit->skeleton->file->sections[SECTION_ADDRESSES];
    struct debug_entry entry = dwarf_unit_entry_at(unit, unit->entries.offset);
    if (!entry.abbreviation || !dwarf_session_begin(session)) {
        return false;
    }
    attributes_read(unit, entry, unit->attributes, ROOT_ATTRIBUTE_COUNT);
    if (unit->attributes[AT_SPLIT_ID].form) {
        unit->id = unit->attributes[AT_SPLIT_ID].number;
    }
    if (unit->skeleton != unit && unit->format.version >= 5) {
        /* A split unit's tables start right after their headers. */
        uint64_t length_size = unit->format.offset_size == 8 ? 12 : 4;
        unit->attributes[AT_STRING_OFFSETS_BASE].number = length_size + STRING_OFFSETS_HEADER_SIZE;
        unit->attributes[AT_RANGE_LISTS_BASE].number = length_size + LISTS_HEADER_SIZE;
        unit->attributes[AT_LOCATION_LISTS_BASE].number = length_size + LISTS_HEADER_SIZE;
    }
    unit->is_open = true;
    return true;
}

bool dwarf_unit_open(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset,
                     struct dwarf_unit *skeleton)
{
    *unit = (struct dwarf_unit){.file = file, .skeleton = skeleton ? skeleton : unit};
    return open_unit(unit, SECTION_INFO, offset, false);
}

bool dwarf_unit_open_root(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset)
{
    *unit = (struct dwarf_unit){.file = file, .skeleton = unit};
    return open_unit(unit, SECTION_INFO, offset, true);
}

void dwarf_unit_close(struct dwarf_unit *unit)
{
    dwarf_session_end(&unit->session);
    entry_index_deinit(&unit->index);
}

static struct dwarf_unit *share_unit(struct dwarf_file *file, enum dwarf_section section,
                                     uint64_t offset, struct dwarf_unit *skeleton)
{
    void **slot = map_slot(&file->open_units, offset * SECTION_COUNT + section);
    struct dwarf_unit *unit = *slot;
    if (!unit) {
        unit = *slot = allocate_zeroed(1, sizeof(*unit));
        *unit = (struct dwarf_unit){.file = file, .skeleton = skeleton ? skeleton : unit};
        unit->next_shared = file->shared_units;
        file->shared_units = unit;
        open_unit(unit, section, offset, false);
    }
    return unit->is_open ? unit : NULL;
}

struct dwarf_unit *dwarf_unit_shared(struct dwarf_file *file, uint64_t offset,
                                     struct dwarf_unit *skeleton)
{
    return share_unit(file, SECTION_INFO, offset, skeleton);
}

static const char *string_at(const struct dwarf_file *file, enum dwarf_section section,
                             uint64_t offset)
{
    if (!file) {
        return NULL;
    }
    struct cursor strings = dwarf_file_cursor(file, section, offset);
    const char *string = cursor_string(&strings);
    return strings.failed ? NULL : string;
}

static const char *indexed_string(const struct dwarf_unit *unit, uint64_t index)
{
    struct cursor offsets = dwarf_file_cursor(unit->file, SECTION_STRING_OFFSETS,
                                              unit->attributes[AT_STRING_OFFSETS_BASE].number +
                                                  index * unit->format.offset_size);
    uint64_t offset = cursor_unsigned(&offsets, unit->format.offset_size);
    return offsets.failed ? NULL : string_at(unit->file, SECTION_STRINGS, offset);
}

const char *dwarf_unit_string(const struct dwarf_unit *unit, struct attribute_value value)
{
    switch (value.form) {
    case DW_FORM_string:
        return value.data;
    case DW_FORM_strp:
        return value.data ? value.data : string_at(unit->file, SECTION_STRINGS, value.number);
    case DW_FORM_line_strp:
        return value.data ? value.data : string_at(unit->file, SECTION_LINE_STRINGS, value.number);
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_strp_sup:
        return string_at(unit->file->supplement, SECTION_STRINGS, value.number);
    case DW_FORM_strx:
        return indexed_string(unit, value.number);
    default:
        return NULL;
    }
}

uint64_t dwarf_unit_indexed_address(const struct dwarf_unit *unit, uint64_t index)
{
    const struct dwarf_unit *skeleton = unit->skeleton;
    struct cursor addresses = dwarf_file_cursor(skeleton->file, SECTION_ADDRESSES,
                                                skeleton->attributes[AT_ADDRESS_BASE].number +
                                                    index * unit->format.address_size);
    return cursor_unsigned(&addresses, unit->format.address_size);
}

uint64_t dwarf_unit_address(const struct dwarf_unit *unit, struct attribute_value value)
{
    return value.form == DW_FORM_addrx ? dwarf_unit_indexed_address(unit, value.number)
                                       : value.number;
}

struct unit_place {
    enum dwarf_section section;
    uint64_t offset;
};

static void list_type_units(struct dwarf_file *file, enum dwarf_section section)
{
    struct dwarf_unit header = {.file = file};
    for (uint64_t offset = 0; offset < file->sections[section].size;
         offset += header.entries.bytes.size) {
        header.type_offset = 0;
        read_header(&header, section, offset);
        if (header.entries.failed) {
            return;
        }
        if (header.type_offset != 0) {
            struct unit_place place = {section, offset};
            *map_slot(&file->type_units, header.id) =
                arena_copy(&file->type_units.entries, &place, sizeof(place));
        }
    }
}

static struct dwarf_unit *find_type_unit(struct dwarf_file *file, uint64_t signature,
                                         struct dwarf_unit *skeleton)
{
    if (!file->type_units.table) {
        map_slot(&file->type_units, signature);
        list_type_units(file, SECTION_INFO);
        list_type_units(file, SECTION_TYPES);
    }
    const struct unit_place *place = map_get(&file->type_units, signature);
    return place ? share_unit(file, place->section, place->offset, skeleton) : NULL;
}

struct dwarf_unit *dwarf_unit_follow(struct dwarf_unit *unit, struct attribute_value reference,
                                     uint64_t *offset)
{
    struct dwarf_unit *skeleton = unit->skeleton == unit ? NULL : unit->skeleton;
    struct dwarf_file *file = NULL;
    struct dwarf_unit *other = NULL;
    switch (reference.form) {
    case DW_FORM_ref_udata:
        *offset = reference.number;
        return unit;
    case DW_FORM_ref_sig8:
        other = find_type_unit(unit->file, reference.number, skeleton);
        *offset = other ? other->type_offset : 0;
        return other;
    case DW_FORM_ref_addr:
        file = unit->file;
        break;
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
        file = unit->file->supplement;
        break;
    default:
        break;
    }
    const struct unit_offsets *units = file ? dwarf_file_units(file) : &(struct unit_offsets){0};
    size_t below =
        count_at_or_below(units->items, units->count, sizeof(uint64_t), reference.number);
    if (below == 0) {
        return NULL;
    }
    *offset = reference.number - units->items[below - 1];
    other = dwarf_unit_shared(file, units->items[below - 1], skeleton);
    unit->session.damaged |= !other;
    return other;
}
