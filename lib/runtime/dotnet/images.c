/* Loaded assemblies: their metadata, and their PDBs. */
#include "base/text.h"
#include "runtime/dotnet/dotnet.h"

#include <limits.h>

/* peassembly.h, peimage.h, peimagelayout.h and ../inc/sstring.h, 8 to 10 */
enum { ASSEMBLY_FILE = 8, FILE_PATH_SIZE = 0, FILE_PATH = 16, LAYOUT_IS_MAPPED = 1 << 0 };
/* ProbeExtensionResult (../inc/assemblyprobeextension.h), 10 */
enum { FILE_SOURCE = 40, SOURCE_IS_BUNDLE = 1, FIRST_SOURCE_VERSION = 10 };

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

/* BundleFileLocation (../inc/bundle.h) */
static struct bundle_place read_bundle_place(const struct dotnet *dotnet, uint64_t file)
{
    struct probe probe = {.memory = dotnet->target->memory};
    if (dotnet->layout.version >= FIRST_SOURCE_VERSION &&
        probe_u32(&probe, file + FILE_SOURCE) != SOURCE_IS_BUNDLE) {
        return (struct bundle_place){0};
    }
    uint64_t words[3];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        words[i] = probe_word(&probe, file + dotnet->layout.bundle_place + i * POINTER_SIZE);
    }
    return probe.failed ? (struct bundle_place){0}
                        : (struct bundle_place){words[0], words[1], words[2]};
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
    image->arena = &dotnet->arena;
    image->assembly = assembly;
    image->layout = loaded;
    image->base = base;
    image->memory = (struct memory){.read = dotnet_read_image, .encoding = LITTLE_ENDIAN_64};
    if (base != 0) {
        image->path = read_path(dotnet, file);
        image->place = read_bundle_place(dotnet, file);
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

static struct symbol_file open_symbols(struct target *target, struct dotnet_image *image)
{
    struct pdb_link link = metadata_pdb_link(&image->metadata);
    if (link.embedded_size > 0) {
        return symbol_file_embedded(target, dotnet_open_assembly(image), image->arena);
    }
    if (link.id[0] != '\0') {
        return symbol_file_beside(target, image->path, link.id, image->arena);
    }
    /* An older stream lacks the debug directory. */
    return target_is_capturing(target)
               ? (struct symbol_file){0}
               : symbol_file_open(target, image->path, image->id, image->arena);
}

const struct symbol_file *dotnet_image_symbols(struct dotnet *dotnet, struct dotnet_image *image)
{
    if (!image->symbols_sought && image->path && image->id[0] != '\0') {
        image->symbols = open_symbols(dotnet->target, image);
    }
    image->symbols_sought = true;
    return &image->symbols;
}
