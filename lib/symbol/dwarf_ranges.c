/* The addresses that an entry covers. In a split unit they come through its skeleton. */
#include "symbol/dwarf_unit.h"

struct range_reader {
    const struct dwarf_unit *unit;
    struct spans *spans;
    uint32_t value;
    uint64_t base;
    bool base_dropped; /* offsets from a dropped function could land in one that was kept */
};

static uint64_t indexed_address(const struct dwarf_unit *unit, uint64_t index)
{
    const struct dwarf_unit *skeleton = unit->skeleton;
    struct cursor addresses = dwarf_file_cursor(skeleton->file, SECTION_ADDRESSES,
                                                skeleton->attributes[AT_ADDRESS_BASE].number +
                                                    index * unit->format.address_size);
    return cursor_unsigned(&addresses, unit->format.address_size);
}

static uint64_t address_of(const struct dwarf_unit *unit, struct attribute_value value)
{
    return value.form == DW_FORM_addrx ? indexed_address(unit, value.number) : value.number;
}

static void add_range(struct range_reader *reader, uint64_t start, uint64_t end)
{
    if (start < end && dwarf_file_has_code_at(reader->unit->skeleton->file, start)) {
        VECTOR_PUSH(reader->spans, (struct span){start, end, reader->value});
    }
}

static void add_offsets(struct range_reader *reader, uint64_t start, uint64_t end)
{
    if (!reader->base_dropped) {
        add_range(reader, reader->base + start, reader->base + end);
    }
}

static void set_base(struct range_reader *reader, uint64_t base)
{
    reader->base = base;
    reader->base_dropped = !dwarf_file_has_code_at(reader->unit->skeleton->file, base);
}

static void read_range_list(struct range_reader *reader, struct cursor list)
{
    const struct dwarf_unit *unit = reader->unit;
    while (cursor_more(&list)) {
        uint64_t start = 0;
        switch (cursor_u8(&list)) {
        case DW_RLE_base_addressx:
            set_base(reader, indexed_address(unit, cursor_uleb128(&list)));
            break;
        case DW_RLE_base_address:
            set_base(reader, cursor_unsigned(&list, unit->format.address_size));
            break;
        case DW_RLE_startx_endx:
            start = indexed_address(unit, cursor_uleb128(&list));
            add_range(reader, start, indexed_address(unit, cursor_uleb128(&list)));
            break;
        case DW_RLE_startx_length:
            start = indexed_address(unit, cursor_uleb128(&list));
            add_range(reader, start, start + cursor_uleb128(&list));
            break;
        case DW_RLE_offset_pair:
            start = cursor_uleb128(&list);
            add_offsets(reader, start, cursor_uleb128(&list));
            break;
        case DW_RLE_start_end:
            start = cursor_unsigned(&list, unit->format.address_size);
            add_range(reader, start, cursor_unsigned(&list, unit->format.address_size));
            break;
        case DW_RLE_start_length:
            start = cursor_unsigned(&list, unit->format.address_size);
            add_range(reader, start, start + cursor_uleb128(&list));
            break;
        default:
            return;
        }
    }
}

/* Before DWARF 5: pairs of offsets, of which one with all bits set announces a new base. */
static void read_range_pairs(struct range_reader *reader, struct cursor list)
{
    size_t size = reader->unit->format.address_size;
    while (cursor_more(&list)) {
        uint64_t start = cursor_unsigned(&list, size);
        uint64_t end = cursor_unsigned(&list, size);
        if (list.failed || (start == 0 && end == 0)) {
            return;
        }
        if (sign_extend(start, (unsigned)size * 8) == -1) {
            set_base(reader, end);
            reader->base_dropped &= end != 0; /* zero also says that addresses follow */
        } else {
            add_offsets(reader, start, end);
        }
    }
}

void dwarf_unit_add_ranges(const struct dwarf_unit *unit, const struct attribute_value *attributes,
                           uint32_t value, struct spans *spans)
{
    const struct dwarf_unit *skeleton = unit->skeleton;
    struct range_reader reader = {unit, spans, value,
                                  address_of(skeleton, skeleton->attributes[AT_LOW_PC]), false};
    struct attribute_value ranges = attributes[AT_RANGES];
    if (!ranges.form) {
        struct attribute_value high = attributes[AT_HIGH_PC];
        uint64_t low = address_of(unit, attributes[AT_LOW_PC]);
        bool absolute = high.form == DW_FORM_addr || high.form == DW_FORM_addrx;
        add_range(&reader, low, absolute ? address_of(unit, high) : low + high.number);
    } else if (unit->format.version < 5) {
        uint64_t base = unit == skeleton ? 0 : skeleton->attributes[AT_SPLIT_RANGES_BASE].number;
        read_range_pairs(&reader,
                         dwarf_file_cursor(skeleton->file, SECTION_RANGES, base + ranges.number));
    } else {
        if (ranges.form == DW_FORM_rnglistx) {
            uint64_t base = unit->attributes[AT_RANGE_LISTS_BASE].number;
            struct cursor offsets = dwarf_file_cursor(
                unit->file, SECTION_RANGE_LISTS, base + ranges.number * unit->format.offset_size);
            ranges.number = base + cursor_unsigned(&offsets, unit->format.offset_size);
        }
        read_range_list(&reader, dwarf_file_cursor(unit->file, SECTION_RANGE_LISTS, ranges.number));
    }
}
