/* Loaded assemblies: their metadata, their bytes where a core lacks them, and their PDBs. */
#include "base/text.h"
#include "runtime/dotnet/dotnet.h"

#include <limits.h>

/* methodtable.h, peassembly.h, peimage.h, peimagelayout.h and ../inc/sstring.h, 8 to 10 */
enum { TYPE_MODULE = 24, ASSEMBLY_FILE = 8, FILE_PATH_SIZE = 0, FILE_PATH = 16, LAYOUT_BASE = 8 };
enum { PE_HEADER_POINTER = 0x3c, PE_TIME_STAMP = 8, PE_IMAGE_SIZE = 80, PIECE_SIZE = 256 };

/* The runtime converts the path in place between UTF-16 and UTF-8, as it needs. */
static const char *read_path(struct dotnet *dotnet, uint64_t file)
{
    struct memory *memory = dotnet->target->memory;
    uint8_t text[2 * PATH_MAX];
    size_t size = peek_unsigned(memory, file + FILE_PATH_SIZE, 4);
    if (size <= 2 || size > sizeof(text) ||
        !memory_read(memory, peek_word(memory, file + FILE_PATH), text, size) || text[0] != '/') {
        return NULL;
    }
    if (text[size - 2] != 0) {
        return arena_text(&dotnet->arena, text, size);
    }
    CLEANUP(buffer_deinit) struct buffer path = {0};
    text_append_utf16(&path, (struct bytes){text, size - 2}, false);
    return arena_text(&dotnet->arena, path.items, path.count);
}

/* What symbol servers know a PE file by. Compilers put a hash of the contents in its time stamp. */
static uint64_t header_key(struct memory *memory, uint64_t base)
{
    struct probe probe = {.memory = memory};
    uint64_t header = base + probe_u32(&probe, base + PE_HEADER_POINTER);
    uint64_t stamp = probe_u32(&probe, header + PE_TIME_STAMP);
    uint64_t size = probe_u32(&probe, header + PE_IMAGE_SIZE);
    return probe.failed ? 0 : stamp << 32 | size;
}

static bool has_header_key(struct bytes contents, const char *id)
{
    struct memory memory = scanner_memory_of(contents);
    return header_key(&memory, 0) == strtoull(id, NULL, 16);
}

static void open_file(struct dotnet_image *image)
{
    struct target *target = image->target;
    uint64_t key = header_key(target->unrecorded, image->base);
    image->file_sought = true;
    if (key != 0 && target->open_companion) {
        const char *id = arena_printf(&target->snapshot->arena, "%016" PRIx64, key);
        image->file = target->open_companion(target->finder, target->snapshot, image->path, id,
                                             has_header_key);
    }
    if (!image->file.data) {
        notices_add(target->notices, "cannot read the methods of %s: %s", image->path,
                    key != 0 ? "no file matches the one that was loaded; keep the core, and give "
                               "the file's folder with --debug-dir"
                             : "the core has nothing to check the file against; make cores with "
                               "createdump");
        target->notices->finding = true;
    }
}

struct piece_query {
    struct dotnet_image *image;
    uint64_t offset;
};

static void find_piece(UNUSED struct target *target, UNUSED const struct module *module,
                       void *context, struct buffer *value)
{
    const struct piece_query *query = context;
    struct dotnet_image *image = query->image;
    if (!image->file_sought) {
        open_file(image);
    }
    struct memory memory = scanner_memory_of(image->file);
    struct scanner piece = scanner_over(&memory, 0, image->file.size);
    struct metadata metadata;
    if (!image->is_mapped || query->offset < MEMORY_PAGE_SIZE) {
        scanner_skip(&piece, query->offset);
    } else if (metadata_open_assembly(&metadata, piece)) {
        piece = metadata_at(&metadata, (uint32_t)query->offset);
    } else {
        return;
    }
    if (scanner_left(&piece) > 0) {
        buffer_append(value, image->file.data + piece.address,
                      min_u64(scanner_left(&piece), PIECE_SIZE));
    }
}

static enum memory_status read_with_file(struct memory *memory, uint64_t address, void *buffer,
                                         size_t size)
{
    struct dotnet_image *image = CONTAINER_OF(memory, struct dotnet_image, memory);
    enum memory_status status = memory_fetch(image->target->memory, address, buffer, size);
    if (status == MEMORY_OK || !image->path || address - image->base > UINT32_MAX ||
        text_equal(image->target->snapshot->source, "live")) {
        return status;
    }
    for (size_t done = 0; done < size;) {
        uint64_t start = align_down(address + done, PIECE_SIZE);
        struct piece_query query = {image, start - image->base};
        const char *topic = image->is_mapped ? "dotnet.section" : "dotnet.file";
        struct bytes piece = target_fact_at(image->target, NULL, topic, start, find_piece, &query);
        size_t offset = address + done - start;
        if (offset >= piece.size) {
            return MEMORY_NOT_CAPTURED;
        }
        size_t length = min_u64(piece.size - offset, size - done);
        memcpy((uint8_t *)buffer + done, piece.data + offset, length);
        done += length;
    }
    return MEMORY_OK;
}

static void open_metadata(struct dotnet_image *image)
{
    struct scanner contents = scanner_over(&image->memory, image->base, UINT32_MAX);
    bool is_open = image->is_mapped ? metadata_open_mapped(&image->metadata, contents)
                                    : metadata_open_assembly(&image->metadata, contents);
    if (!is_open || !guid_text(metadata_module_id(&image->metadata), image->id)) {
        image->id[0] = '\0';
    }
}

struct dotnet_image *dotnet_image_of_module(struct dotnet *dotnet, uint64_t module)
{
    enum { LAYOUT_FLAGS = 20, LAYOUT_IS_MAPPED = 1 << 0 };
    const struct dotnet_layout *layout = &dotnet->layout;
    struct probe probe = {.memory = dotnet->target->memory, .failed = module == 0};
    uint64_t assembly = probe_word(&probe, module + layout->module.assembly);
    uint64_t file = probe_word(&probe, assembly + ASSEMBLY_FILE);
    uint64_t loaded = probe_word(&probe, file + layout->loaded_layout);
    uint64_t base = probe_word(&probe, loaded + LAYOUT_BASE);

    /* An assembly can be unloaded, and another can take its addresses. */
    struct dotnet_image **slot =
        (struct dotnet_image **)map_slot(&dotnet->images_by_module, module);
    char id[2 * GUID_SIZE + 1];
    if (*slot && (*slot)->base == base &&
        (!guid_text(metadata_module_id(&(*slot)->metadata), id) || strcmp(id, (*slot)->id) == 0)) {
        return *slot;
    }
    struct dotnet_image *image = *slot = ARENA_NEW(&dotnet->arena, struct dotnet_image, 1);
    image->target = dotnet->target;
    image->base = base;
    image->memory = (struct memory){.read = read_with_file, .encoding = LITTLE_ENDIAN_64};
    if (base != 0) {
        image->path = read_path(dotnet, file);
        image->is_mapped = probe_u32(&probe, loaded + LAYOUT_FLAGS) & LAYOUT_IS_MAPPED;
        open_metadata(image);
        VECTOR_PUSH(&dotnet->images, image);
    }
    return image;
}

struct dotnet_image *dotnet_image_of_type(struct dotnet *dotnet, uint64_t method_table)
{
    return dotnet_image_of_module(dotnet,
                                  peek_word(dotnet->target->memory, method_table + TYPE_MODULE));
}

const struct symbol_file *dotnet_image_symbols(struct dotnet *dotnet, struct dotnet_image *image)
{
    if (!image->symbols_sought && image->path && image->id[0] != '\0' &&
        assembly_has_pdb(dotnet->target, image->path, image->id, &dotnet->arena)) {
        image->symbols = symbol_file_open(dotnet->target, image->path, image->id, &dotnet->arena);
    }
    image->symbols_sought = true;
    return &image->symbols;
}
