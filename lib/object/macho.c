#include "object/macho.h"

#include "object/macho_format.h"

#include <stdio.h>

#define UNIVERSAL_MAGIC UINT32_C(0xcafebabe)
#define UNIVERSAL_MAGIC_WIDE UINT32_C(0xcafebabf)

/* A Java class has the same magic, and then a version number that is never this low. */
enum { SLICE_LIMIT = 44 };

struct macho {
    struct object object;
    struct macho_header header;
    struct cursor commands;
    struct macho_layout layout;
};

struct code_range {
    uint64_t start, end;
};

/* Where functions may end: a stripped one must not take the name of the one before it. */
struct code_map {
    VECTOR(struct code_range) sections;
    VECTOR(uint64_t) starts;
};

static struct macho *macho_of(struct object *object)
{
    return CONTAINER_OF(object, struct macho, object);
}

static struct cursor file_part(const struct object *object, uint64_t offset, uint64_t size)
{
    struct cursor file = cursor_at(cursor_over(object->contents, object->encoding), offset);
    return cursor_slice(&file, size);
}

static bool find_section(struct object *object, const char *name, struct object_section *found)
{
    /* Sixteen characters are all that a name keeps: .debug_str_offsets is __debug_str_offs. */
    char translated[MACHO_NAME_SIZE + 1];
    snprintf(translated, sizeof(translated), "__%.14s", name + (name[0] == '.'));
    struct macho_section section;
    /* A dSYM lists the program's sections too, at offset zero and with no contents. */
    if (!macho_find_section(macho_of(object)->commands, translated, &section) ||
        section.file_offset == 0) {
        return false;
    }
    struct cursor contents = file_part(object, section.file_offset, section.size);
    *found = (struct object_section){section.address, contents.bytes};
    return !contents.failed;
}

static bool has_section(struct object *object, const char *name)
{
    struct object_section section;
    return find_section(object, name, &section);
}

static void code_map_init(struct code_map *map, const struct macho *macho)
{
    *map = (struct code_map){0};
    struct macho_segment segment;
    struct macho_section section;
    for (struct cursor commands = macho->commands; macho_next_segment(&commands, &segment);) {
        while (macho_next_section(&segment.sections, &section)) {
            if (section.is_code) {
                VECTOR_PUSH(&map->sections,
                            (struct code_range){section.address, section.address + section.size});
            }
        }
    }
    VECTOR_SORT_BY_KEY(&map->sections);
    struct cursor starts =
        file_part(&macho->object, macho->layout.starts_offset, macho->layout.starts_size);
    for (uint64_t start = macho->layout.text.address; macho_next_function_start(&starts, &start);) {
        VECTOR_PUSH(&map->starts, start);
    }
}

/* Zero outside the code. */
static uint64_t code_map_size_at(const struct code_map *map, uint64_t address)
{
    size_t below = count_at_or_below(map->sections.items, map->sections.count,
                                     sizeof(struct code_range), address);
    if (!map->sections.items || below == 0 || address >= map->sections.items[below - 1].end) {
        return 0;
    }
    uint64_t end = map->sections.items[below - 1].end;
    size_t next =
        count_at_or_below(map->starts.items, map->starts.count, sizeof(uint64_t), address);
    return (next < map->starts.count ? min_u64(end, map->starts.items[next]) : end) - address;
}

static void each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
    const struct macho_layout *layout = &macho_of(object)->layout;
    struct cursor table = file_part(object, layout->symbols_offset,
                                    (uint64_t)layout->symbol_count * MACHO_SYMBOL_SIZE);
    struct cursor strings = file_part(object, layout->strings_offset, layout->strings_size);
    struct code_map map;
    code_map_init(&map, macho_of(object));
    struct macho_symbol entry;
    for (bool more = true; more && macho_next_symbol(&table, &entry);) {
        struct cursor name = cursor_at(strings, entry.name_offset);
        struct object_symbol symbol = {
            .address = entry.address,
            .size = code_map_size_at(&map, entry.address),
            .name = macho_source_name(cursor_string(&name)),
            .flags = SYMBOL_UNSIZED | (entry.external ? SYMBOL_EXPORTED : 0),
        };
        symbol.flags |= symbol.size > 0 ? SYMBOL_CODE : 0;
        more = !*symbol.name || visit(context, &symbol);
    }
    VECTOR_DEINIT(&map.sections);
    VECTOR_DEINIT(&map.starts);
}

static void close_macho(struct object *object)
{
    free(macho_of(object));
}

static const struct object_format macho_format = {
    .section = find_section,
    .has_section = has_section,
    .each_symbol = each_symbol,
    .close = close_macho,
};

/* The number of slices; zero for a file that is not universal. */
static uint32_t read_universal_header(struct bytes contents, struct cursor *slices)
{
    *slices = cursor_over(contents, (struct encoding){.word_size = 4, .big_endian = true});
    uint32_t magic = cursor_u32(slices);
    uint32_t count = cursor_u32(slices);
    slices->encoding.word_size = magic == UNIVERSAL_MAGIC_WIDE ? 8 : 4;
    bool universal = magic == UNIVERSAL_MAGIC || magic == UNIVERSAL_MAGIC_WIDE;
    return universal && count <= SLICE_LIMIT ? count : 0;
}

bool macho_recognize(struct bytes contents)
{
    struct cursor cursor = cursor_over(contents, LITTLE_ENDIAN_64);
    uint32_t magic = cursor_u32(&cursor);
    return magic == MACHO_MAGIC_64 || magic == MACHO_MAGIC_32 ||
           read_universal_header(contents, &cursor) > 0;
}

static struct bytes pick_slice(struct bytes contents, const struct arch *arch)
{
    struct cursor slices;
    uint32_t count = read_universal_header(contents, &slices);
    for (uint32_t i = 0; i < count; i++) {
        const struct arch *found = macho_arch(cursor_u32(&slices));
        cursor_u32(&slices); /* cpusubtype */
        struct cursor file = cursor_over(contents, LITTLE_ENDIAN_64);
        cursor_seek(&file, cursor_word(&slices));
        struct bytes slice = cursor_bytes(&file, cursor_word(&slices));
        cursor_word(&slices); /* alignment */
        if (found && (!arch || found == arch)) {
            return slice;
        }
    }
    return count == 0 ? contents : (struct bytes){0};
}

static void list_segments(struct macho *macho)
{
    struct macho_segment segment;
    for (struct cursor commands = macho->commands; macho_next_segment(&commands, &segment);) {
        /* __PAGEZERO, with no permissions, only reserves addresses. */
        if (segment.flags != 0) {
            bool hollow = macho->header.type == MACHO_DEBUG_FILE;
            VECTOR_PUSH(&macho->object.segments,
                        (struct object_segment){segment.address, segment.size, segment.file_offset,
                                                hollow ? 0 : segment.file_size, segment.flags});
        }
    }
}

struct object *macho_open(struct bytes contents, const char *name, const struct arch *arch,
                          struct error *error)
{
    struct bytes slice = pick_slice(contents, arch);
    if (!slice.data) {
        error_set(error, "cannot read %s: it has no whole slice for %s", name,
                  arch ? arch->name : "x86_64 or aarch64");
        return NULL;
    }
    struct cursor file = cursor_over(slice, LITTLE_ENDIAN_64);
    struct macho_header header;
    bool wide = macho_read_header(&file, &header);
    struct cursor commands = cursor_slice(&file, header.commands_size);
    if (!wide || commands.failed) {
        error_set(error, "cannot read %s: it is damaged, or a 32-bit Mach-O file", name);
        return NULL;
    }
    struct macho *macho = allocate_zeroed(1, sizeof(*macho));
    macho->header = header;
    macho->commands = commands;
    macho->layout = macho_read_layout(commands, header.cpu);
    macho->object = (struct object){
        .format = &macho_format,
        .contents = slice,
        .encoding = LITTLE_ENDIAN_64,
        .build_id = macho->layout.uuid,
        .entry = macho->layout.start_pc,
    };
    list_segments(macho);
    return &macho->object;
}
