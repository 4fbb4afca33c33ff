#include "symbol/dwarf/lists.h"

/* The two kinds of list have the same entries, but a location's is followed by its expression. */
struct list_reader {
    const struct dwarf_unit *unit;
    struct cursor list;
    bool has_expressions;
    uint64_t base;
    bool base_dropped; /* offsets from a dropped function could land in one that was kept */
    /* The current entry. */
    uint64_t start, end;
    struct bytes expression;
};

enum list_step { LIST_END, LIST_BASE, LIST_RANGE };

static enum list_step set_base(struct list_reader *reader, uint64_t base)
{
    reader->base = base;
    reader->base_dropped = !dwarf_file_has_code_at(reader->unit->skeleton->file, base);
    return LIST_BASE;
}

static enum list_step set_range(struct list_reader *reader, uint64_t start, uint64_t end)
{
    reader->start = start;
    reader->end = end;
    return LIST_RANGE;
}

static enum list_step set_offsets(struct list_reader *reader, uint64_t start, uint64_t end)
{
    return set_range(reader, reader->base + start, reader->base_dropped ? 0 : reader->base + end);
}

static uint64_t next_indexed_address(struct list_reader *reader)
{
    return dwarf_unit_indexed_address(reader->unit, cursor_uleb128(&reader->list));
}

/* DWARF 5, and the location lists of split DWARF 4, which differ in the size of lengths. */
static enum list_step read_coded_entry(struct list_reader *reader)
{
    struct cursor *list = &reader->list;
    struct unit_format format = reader->unit->format;
    uint8_t kind = cursor_u8(list);
    /* But for this one, the codes of location lists are those of range lists, in order. */
    if (reader->has_expressions && kind == DW_LLE_default_location) {
        return LIST_END;
    }
    uint64_t start = 0;
    switch (kind - (reader->has_expressions && kind > DW_LLE_default_location)) {
    case DW_RLE_base_addressx:
        return set_base(reader, next_indexed_address(reader));
    case DW_RLE_base_address:
        return set_base(reader, cursor_unsigned(list, format.address_size));
    case DW_RLE_startx_endx:
        start = next_indexed_address(reader);
        return set_range(reader, start, next_indexed_address(reader));
    case DW_RLE_startx_length:
        start = next_indexed_address(reader);
        return set_range(reader, start,
                         start + (format.version >= 5 ? cursor_uleb128(list) : cursor_u32(list)));
    case DW_RLE_offset_pair:
        start = cursor_uleb128(list);
        return set_offsets(reader, start, cursor_uleb128(list));
    case DW_RLE_start_end:
        start = cursor_unsigned(list, format.address_size);
        return set_range(reader, start, cursor_unsigned(list, format.address_size));
    case DW_RLE_start_length:
        start = cursor_unsigned(list, format.address_size);
        return set_range(reader, start, start + cursor_uleb128(list));
    default:
        return LIST_END;
    }
}

/* Before DWARF 5: pairs of offsets, of which one with all bits set announces a new base. */
static enum list_step read_pair(struct list_reader *reader)
{
    size_t size = reader->unit->format.address_size;
    uint64_t start = cursor_unsigned(&reader->list, size);
    uint64_t end = cursor_unsigned(&reader->list, size);
    if (reader->list.failed || (start == 0 && end == 0)) {
        return LIST_END;
    }
    if (sign_extend(start, (unsigned)size * 8) != -1) {
        return set_offsets(reader, start, end);
    }
    set_base(reader, end);
    reader->base_dropped &= end != 0; /* zero also says that addresses follow */
    return LIST_BASE;
}

static bool is_kept(const struct dwarf_unit *unit, uint64_t start, uint64_t end)
{
    return start < end && dwarf_file_has_code_at(unit->skeleton->file, start);
}

/* Moves to the next range that the linker kept. */
static bool next_range(struct list_reader *reader)
{
    const struct dwarf_unit *unit = reader->unit;
    struct cursor *list = &reader->list;
    bool is_new = unit->format.version >= 5;
    bool is_coded = is_new || (reader->has_expressions && unit->skeleton != unit);
    while (cursor_more(list)) {
        enum list_step step = is_coded ? read_coded_entry(reader) : read_pair(reader);
        if (step == LIST_END) {
            break;
        }
        if (step == LIST_RANGE && reader->has_expressions) {
            reader->expression =
                cursor_bytes(list, is_new ? cursor_uleb128(list) : cursor_u16(list));
        }
        if (step == LIST_RANGE && !list->failed && is_kept(unit, reader->start, reader->end)) {
            return true;
        }
    }
    return false;
}

static struct list_reader open_list(const struct dwarf_unit *unit, struct attribute_value value,
                                    bool has_expressions)
{
    const struct dwarf_unit *skeleton = unit->skeleton;
    struct list_reader reader = {
        .unit = unit,
        .has_expressions = has_expressions,
        .base = dwarf_unit_address(skeleton, skeleton->attributes[AT_LOW_PC]),
    };
    if (unit->format.version >= 5) {
        enum dwarf_section section = has_expressions ? SECTION_LOCATION_LISTS : SECTION_RANGE_LISTS;
        if (value.form == DW_FORM_rnglistx || value.form == DW_FORM_loclistx) {
            uint64_t base =
                unit->attributes[has_expressions ? AT_LOCATION_LISTS_BASE : AT_RANGE_LISTS_BASE]
                    .number;
            struct cursor offsets = dwarf_file_cursor(
                unit->file, section, base + value.number * unit->format.offset_size);
            value.number = base + cursor_unsigned(&offsets, unit->format.offset_size);
        }
        reader.list = dwarf_file_cursor(unit->file, section, value.number);
    } else if (has_expressions) {
        reader.list = dwarf_file_cursor(unit->file, SECTION_LOCATIONS, value.number);
    } else {
        uint64_t base = unit == skeleton ? 0 : skeleton->attributes[AT_SPLIT_RANGES_BASE].number;
        reader.list = dwarf_file_cursor(skeleton->file, SECTION_RANGES, base + value.number);
    }
    return reader;
}

void dwarf_add_ranges(const struct dwarf_unit *unit, const struct attribute_value *attributes,
                      uint32_t value, struct spans *spans)
{
    if (attributes[AT_RANGES].form) {
        struct list_reader reader = open_list(unit, attributes[AT_RANGES], false);
        while (next_range(&reader)) {
            VECTOR_PUSH(spans, (struct span){reader.start, reader.end, value});
        }
        return;
    }
    struct attribute_value high = attributes[AT_HIGH_PC];
    uint64_t low = dwarf_unit_address(unit, attributes[AT_LOW_PC]);
    bool absolute = high.form == DW_FORM_addr || high.form == DW_FORM_addrx;
    uint64_t end = absolute ? dwarf_unit_address(unit, high) : low + high.number;
    if (is_kept(unit, low, end)) {
        VECTOR_PUSH(spans, (struct span){low, end, value});
    }
}

struct bytes dwarf_location_at(const struct dwarf_unit *unit, struct attribute_value location,
                               uint64_t address)
{
    if (!location.form || location.form == DW_FORM_block) {
        return (struct bytes){location.data, location.number};
    }
    struct list_reader reader = open_list(unit, location, true);
    while (next_range(&reader)) {
        if (reader.start <= address && address < reader.end) {
            return reader.expression;
        }
    }
    return (struct bytes){0};
}
