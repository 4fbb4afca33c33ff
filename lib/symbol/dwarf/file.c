#include "symbol/dwarf/file.h"

#include "symbol/dwarf/unit.h"

#include <dwarf.h>
#include <pthread.h>
#include <stdio.h>

enum { SECTION_NAME_LIMIT = 32, THREAD_WORTHY_SIZE = MIB, PACKAGE_HEADER_VERSION_SIZE = 4 };

const char *const dwarf_section_names[SECTION_COUNT] = {
    [SECTION_INFO] = ".debug_info",
    [SECTION_ABBREVIATIONS] = ".debug_abbrev",
    [SECTION_STRINGS] = ".debug_str",
    [SECTION_LINES] = ".debug_line",
    [SECTION_LINE_STRINGS] = ".debug_line_str",
    [SECTION_STRING_OFFSETS] = ".debug_str_offsets",
    [SECTION_ADDRESSES] = ".debug_addr",
    [SECTION_RANGES] = ".debug_ranges",
    [SECTION_RANGE_LISTS] = ".debug_rnglists",
    [SECTION_ADDRESS_RANGES] = ".debug_aranges",
    [SECTION_LOCATIONS] = ".debug_loc",
    [SECTION_LOCATION_LISTS] = ".debug_loclists",
    [SECTION_TYPES] = ".debug_types",
};

struct section_loading {
    struct dwarf_file *file;
    const char *suffix;
    enum dwarf_section first, end;
    bool damaged;
};

static void *load_sections(void *context)
{
    struct section_loading *loading = context;
    struct object *object = loading->file->object;
    for (enum dwarf_section i = loading->first; i < loading->end; i++) {
        char name[SECTION_NAME_LIMIT];
        struct object_section section;
        snprintf(name, sizeof(name), "%s%s", dwarf_section_names[i], loading->suffix);
        if (object->format->section(object, name, &section)) {
            loading->file->sections[i] = section.contents;
        } else {
            loading->damaged |= object->format->has_section(object, name);
        }
    }
    return NULL;
}

struct cursor dwarf_read_contribution(struct cursor *section, uint8_t *offset_size)
{
    uint64_t length = cursor_u32(section);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return cursor_slice(section, length == UINT32_MAX ? cursor_u64(section) : length);
}

struct cursor dwarf_file_cursor(const struct dwarf_file *file, enum dwarf_section section,
                                uint64_t offset)
{
    return cursor_at(cursor_over(file->sections[section], file->object->encoding), offset);
}

const struct unit_offsets *dwarf_file_units(struct dwarf_file *file)
{
    if (file->units.count > 0) {
        return &file->units;
    }
    struct cursor section = dwarf_file_cursor(file, SECTION_INFO, 0);
    while (cursor_more(&section)) {
        uint64_t offset = section.offset;
        uint8_t offset_size = 0;
        if (dwarf_read_contribution(&section, &offset_size).bytes.size > 0) {
            VECTOR_PUSH(&file->units, offset);
        }
    }
    file->has_stray_bytes = section.failed;
    return &file->units;
}

bool dwarf_file_load(struct dwarf_file *file, struct object *object, const char *suffix,
                     enum dwarf_section end)
{
    if (file->loaded >= end) {
        return true;
    }
    /* The first section outweighs all the others, so they are inflated beside it. */
    struct section_loading largest = {file, suffix, file->loaded, SECTION_INFO + 1, false};
    struct section_loading others = {file, suffix, file->loaded ? file->loaded : SECTION_INFO + 1,
                                     end, false};
    file->object = object;
    file->loaded = end;
    pthread_t thread;
    bool threaded = object->is_compressed && object->contents.size >= THREAD_WORTHY_SIZE &&
                    pthread_create(&thread, NULL, load_sections, &others) == 0;
    load_sections(&largest);
    if (threaded) {
        pthread_join(thread, NULL);
    } else {
        load_sections(&others);
    }
    return !largest.damaged && !others.damaged;
}

void dwarf_file_deinit(struct dwarf_file *file)
{
    while (file->shared_units) {
        AUTO_FREE struct dwarf_unit *unit = file->shared_units;
        file->shared_units = unit->next_shared;
        dwarf_unit_close(unit);
    }
    VECTOR_DEINIT(&file->units);
    map_deinit(&file->open_units);
    map_deinit(&file->type_units);
    *file = (struct dwarf_file){0};
}

/* The row, from 1, of a unit in a package's hash table; zero if it has none. */
static uint32_t find_package_row(struct cursor ids, struct cursor rows, uint32_t slots, uint64_t id)
{
    uint64_t mask = slots - 1U;
    uint64_t slot = id & mask;
    for (uint32_t tries = 0; tries < slots; tries++) {
        cursor_seek(&ids, slot * sizeof(uint64_t));
        cursor_seek(&rows, slot * sizeof(uint32_t));
        uint32_t row = cursor_u32(&rows);
        if (row == 0 || cursor_u64(&ids) == id) {
            return row;
        }
        slot = (slot + ((id >> 32 & mask) | 1)) & mask;
    }
    return 0;
}

static enum dwarf_section section_of_column(uint32_t column)
{
    switch (column) {
    case DW_SECT_INFO:
        return SECTION_INFO;
    case DW_SECT_ABBREV:
        return SECTION_ABBREVIATIONS;
    case DW_SECT_STR_OFFSETS:
        return SECTION_STRING_OFFSETS;
    case DW_SECT_LOCLISTS:
        return SECTION_LOCATION_LISTS;
    case DW_SECT_RNGLISTS:
        return SECTION_RANGE_LISTS;
    default:
        return SECTION_COUNT;
    }
}

bool dwarf_file_from_package(struct dwarf_file *file, const struct dwarf_file *package, uint64_t id)
{
    struct object *object = package->object;
    struct object_section section = {0};
    object->format->section(object, ".debug_cu_index", &section);
    struct cursor index = cursor_over(section.contents, object->encoding);
    cursor_skip(&index, PACKAGE_HEADER_VERSION_SIZE);
    uint64_t row_size = (uint64_t)cursor_u32(&index) * sizeof(uint32_t);
    uint32_t row_count = cursor_u32(&index);
    uint32_t slots = cursor_u32(&index);
    struct cursor ids = cursor_slice(&index, (uint64_t)slots * sizeof(uint64_t));
    struct cursor rows = cursor_slice(&index, (uint64_t)slots * sizeof(uint32_t));
    struct cursor columns = cursor_slice(&index, row_size);
    struct cursor offsets = cursor_slice(&index, row_size * row_count);
    struct cursor sizes = cursor_slice(&index, row_size * row_count);
    uint32_t row = index.failed ? 0 : find_package_row(ids, rows, slots, id);
    if (row == 0) {
        return false;
    }
    *file = (struct dwarf_file){.object = object};
    file->sections[SECTION_STRINGS] = package->sections[SECTION_STRINGS];
    cursor_seek(&offsets, (row - 1) * row_size);
    cursor_seek(&sizes, (row - 1) * row_size);
    while (cursor_more(&columns)) {
        enum dwarf_section part = section_of_column(cursor_u32(&columns));
        uint32_t offset = cursor_u32(&offsets);
        uint32_t size = cursor_u32(&sizes);
        if (part != SECTION_COUNT) {
            /* Before DWARF 5, that column is for .debug_loc. */
            bool is_old = part == SECTION_LOCATION_LISTS && !package->sections[part].data;
            part = is_old ? SECTION_LOCATIONS : part;
            struct cursor whole = dwarf_file_cursor(package, part, offset);
            file->sections[part] = cursor_bytes(&whole, size);
        }
    }
    return true;
}

bool dwarf_file_has_code_at(const struct dwarf_file *file, uint64_t address)
{
    const struct object *object = file->object;
    for (size_t i = 0; address > 1 && i < object->segments.count; i++) {
        const struct object_segment *segment = &object->segments.items[i];
        if ((segment->flags & MAPPING_EXECUTE) && address - segment->address < segment->size) {
            return true;
        }
    }
    return false;
}

void dwarf_file_address_ranges(const struct dwarf_file *file, struct unit_offsets *units,
                               struct spans *spans)
{
    struct cursor section = dwarf_file_cursor(file, SECTION_ADDRESS_RANGES, 0);
    while (cursor_more(&section)) {
        size_t start = section.offset;
        uint8_t offset_size = 0;
        struct cursor set = dwarf_read_contribution(&section, &offset_size);
        size_t length_size = section.offset - start - set.bytes.size;
        cursor_u16(&set); /* the version */
        uint64_t offset = cursor_unsigned(&set, offset_size);
        uint8_t address_size = cursor_u8(&set);
        uint8_t segment_size = cursor_u8(&set);
        if (set.failed || offset >= file->sections[SECTION_INFO].size || segment_size != 0) {
            continue;
        }
        uint32_t number = (uint32_t)units->count;
        VECTOR_PUSH(units, offset);
        cursor_seek(&set, align_up(length_size + set.offset, 2U * address_size) - length_size);
        while (cursor_more(&set)) {
            uint64_t address = cursor_unsigned(&set, address_size);
            uint64_t size = cursor_unsigned(&set, address_size);
            if (dwarf_file_has_code_at(file, address)) {
                VECTOR_PUSH(spans, (struct span){address, address + size, number});
            }
        }
    }
}
