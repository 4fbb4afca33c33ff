#include "target/macho_image.h"

#include "object/macho_format.h"

enum { COMMANDS_LIMIT = MIB, TABLE_LIMIT = 64 * MIB, NAME_LIMIT = 16 * KIB };

struct image {
    struct memory *memory;
    struct arena arena;
    struct macho_header header;
    struct cursor commands;
    struct macho_layout layout;
    uint64_t bias;
};

static void image_deinit(struct image *image)
{
    arena_deinit(&image->arena);
}

static struct cursor copy(struct image *image, uint64_t address, uint64_t size)
{
    struct bytes bytes = size <= TABLE_LIMIT
                             ? memory_copy(image->memory, &image->arena, address, size)
                             : (struct bytes){0};
    return cursor_over(bytes, LITTLE_ENDIAN_64);
}

static bool image_init(struct image *image, struct memory *memory, uint64_t address)
{
    *image = (struct image){.memory = memory};
    uint8_t raw[MACHO_HEADER_SIZE];
    struct cursor header = memory_cursor(memory, address, raw, sizeof(raw));
    if (!macho_read_header(&header, &image->header) ||
        image->header.commands_size > COMMANDS_LIMIT) {
        return false;
    }
    image->commands = copy(image, address + MACHO_HEADER_SIZE, image->header.commands_size);
    image->layout = macho_read_layout(image->commands, image->header.cpu);
    image->bias = address - image->layout.text.address;
    return address + image->layout.text.size > address;
}

static struct extent section_extent(const struct image *image, const char *name)
{
    struct macho_section section;
    return macho_find_section(image->commands, name, &section)
               ? (struct extent){image->bias + section.address, section.size}
               : (struct extent){0};
}

bool macho_image_describe(struct memory *memory, uint64_t address, struct arena *arena,
                          struct module *module)
{
    CLEANUP(image_deinit) struct image image;
    if (!image_init(&image, memory, address)) {
        return false;
    }
    struct bytes name = image.layout.install_name;
    *module = (struct module){
        .start = address,
        .end = address + image.layout.text.size,
        .bias = image.bias,
        .path = name.size > 0 ? arena_text(arena, name.data, name.size) : NULL,
        .flags = MODULE_MACHO | (image.header.type == MACHO_EXECUTABLE ? MODULE_MAIN : 0) |
                 (image.header.type == MACHO_DYNAMIC_LINKER ? MODULE_LOADER : 0),
        .build_id = arena_bytes(arena, image.layout.uuid),
        .entry = image.layout.start_pc ? image.bias + image.layout.start_pc : 0,
        .eh_frame = section_extent(&image, "__eh_frame"),
        .compact_unwind = section_extent(&image, "__unwind_info"),
    };
    return true;
}

uint64_t macho_image_section(struct memory *memory, const struct module *module, const char *name)
{
    CLEANUP(image_deinit) struct image image;
    return image_init(&image, memory, module->start) ? section_extent(&image, name).address : 0;
}

/* Symbol tables are given by file offset, and loaded as part of __LINKEDIT. */
static uint64_t link_edit_address(const struct image *image, uint64_t file_offset)
{
    const struct macho_segment *segment = &image->layout.link_edit;
    return image->bias + segment->address + (file_offset - segment->file_offset);
}

static struct cursor copy_symbols(struct image *image)
{
    return copy(image, link_edit_address(image, image->layout.symbols_offset),
                (uint64_t)image->layout.symbol_count * MACHO_SYMBOL_SIZE);
}

static const char *read_name(const struct image *image, const struct macho_symbol *symbol,
                             struct arena *arena)
{
    uint64_t strings = link_edit_address(image, image->layout.strings_offset);
    const char *name =
        symbol->name_offset < image->layout.strings_size
            ? memory_read_string(image->memory, arena, strings + symbol->name_offset, NAME_LIMIT)
            : NULL;
    /* The shared cache renames local symbols thus. */
    return name && *name && strcmp(name, "<redacted>") != 0 ? macho_source_name(name) : NULL;
}

uint64_t macho_image_symbol(struct memory *memory, const struct module *module, const char *name)
{
    CLEANUP(image_deinit) struct image image;
    if (!image_init(&image, memory, module->start)) {
        return 0;
    }
    struct macho_symbol symbol;
    for (struct cursor table = copy_symbols(&image); macho_next_symbol(&table, &symbol);) {
        CLEANUP(arena_deinit) struct arena scratch = {0};
        const char *found = read_name(&image, &symbol, &scratch);
        if (found && strcmp(found, name) == 0) {
            return image.bias + symbol.address;
        }
    }
    return 0;
}

/* Shrinks [start, end) around `address` with the knowledge that a function begins at `boundary`. */
static void narrow(uint64_t address, uint64_t boundary, uint64_t *start, uint64_t *end)
{
    if (boundary <= address) {
        *start = max_u64(*start, boundary);
    } else {
        *end = min_u64(*end, boundary);
    }
}

bool macho_image_function_at(struct memory *memory, const struct module *module, uint64_t address,
                             struct arena *arena, struct object_symbol *symbol)
{
    CLEANUP(image_deinit) struct image image;
    struct macho_section code;
    if (!image_init(&image, memory, module->start) ||
        !macho_find_code(image.commands, address - image.bias, &code)) {
        return false;
    }
    address -= image.bias;
    uint64_t start = code.address;
    uint64_t end = code.address + code.size;
    struct cursor starts = copy(&image, link_edit_address(&image, image.layout.starts_offset),
                                image.layout.starts_size);
    for (uint64_t next = image.layout.text.address; macho_next_function_start(&starts, &next);) {
        narrow(address, next, &start, &end);
    }
    struct macho_symbol best = {0};
    struct macho_symbol entry;
    for (struct cursor table = copy_symbols(&image); macho_next_symbol(&table, &entry);) {
        narrow(address, entry.address, &start, &end);
        if (entry.address == start && (best.address != start || entry.external > best.external)) {
            best = entry;
        }
    }
    *symbol = (struct object_symbol){
        .address = image.bias + start,
        .size = end - start,
        .name = best.address == start ? read_name(&image, &best, arena) : NULL,
        .flags = SYMBOL_CODE,
    };
    return symbol->name != NULL;
}
