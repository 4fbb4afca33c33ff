/* Loaded assemblies: their metadata, their bytes where a core lacks them, their symbol files. */
#include "assembly/pieces.h"
#include "runtime/mono/mono.h"

#include <ctype.h>
#include <limits.h>

enum { PIECE_SIZE = 128, ID_TEXT_LIMIT = 40, LIST_NEXT = 8, ASSEMBLY_LIMIT = 16 * KIB };

/* The runtime keeps the GUID as text, in capitals and with dashes. */
static void read_id(struct mono *mono, uint64_t address, struct mono_image *image)
{
    const char *text =
        peek_string(mono->target->memory, &mono->passing.arena, address + IMAGE_ID, ID_TEXT_LIMIT);
    for (size_t length = 0; text && *text && length + 1 < sizeof(image->id); text++) {
        if (isxdigit((unsigned char)*text)) {
            image->id[length++] = (char)tolower((unsigned char)*text);
        }
    }
}

static struct extent read_contents(struct probe *probe, uint64_t address)
{
    uint64_t start = probe_word(probe, address + IMAGE_CONTENTS);
    return (struct extent){start, probe_u32(probe, address + IMAGE_CONTENTS_SIZE)};
}

/* An assembly loaded from bytes or built at run time has a label in place of a path. */
static const char *read_path(struct mono *mono, uint64_t address)
{
    const char *path =
        peek_string(mono->target->memory, &mono->arena, address + IMAGE_PATH, PATH_MAX);
    return path && path[0] == '/' ? path : NULL;
}

struct mono_image *mono_image_at(struct mono *mono, uint64_t address)
{
    /* Unloading a domain frees its images, so the address alone does not identify one. */
    struct probe probe = {.memory = mono->target->memory, .failed = address == 0};
    struct mono_image **slot = (struct mono_image **)map_slot(&mono->images_by_address, address);
    struct mono_image found = {.contents = read_contents(&probe, address)};
    if (!probe.failed) {
        read_id(mono, address, &found);
    }
    if (!*slot || (*slot)->contents.address != found.contents.address ||
        strcmp((*slot)->id, found.id) != 0) {
        found.path = probe.failed ? NULL : read_path(mono, address);
        *slot = arena_copy(&mono->arena, &found, sizeof(found));
        VECTOR_PUSH(&mono->images, *slot);
    }
    return *slot;
}

const struct metadata *mono_image_metadata(struct mono *mono, struct mono_image *image)
{
    if (!image->metadata_read) {
        image->metadata_read = true;
        metadata_open_assembly(
            &image->metadata,
            scanner_over(&mono->memory, image->contents.address, image->contents.size));
    }
    return &image->metadata;
}

const struct symbol_file *mono_image_symbols(struct mono *mono, struct mono_image *image)
{
    if (!image->files_opened && image->path && image->id[0] != '\0') {
        image->symbols = symbol_file_open(mono->target, image->path, image->id, &mono->arena);
    }
    image->files_opened = true;
    return &image->symbols;
}

/* The image whose file is mapped at `address`, or zero. */
static uint64_t find_mapped_image(const struct mono *mono, uint64_t address)
{
    for (size_t i = 0; i < mono->domains.count; i++) {
        struct probe probe = {.memory = mono->target->unrecorded};
        uint64_t node = probe_word(&probe, mono->domains.items[i] + DOMAIN_ASSEMBLIES);
        for (size_t count = 0; node != 0 && count < ASSEMBLY_LIMIT; count++) {
            uint64_t image = probe_word(&probe, probe_word(&probe, node) + ASSEMBLY_IMAGE);
            struct extent contents = read_contents(&probe, image);
            if (address - contents.address < contents.size) {
                return image;
            }
            node = probe_word(&probe, node + LIST_NEXT);
        }
    }
    return 0;
}

static struct bytes find_in_file(void *context, uint64_t address)
{
    struct mono *mono = context;
    struct target *target = mono->target;
    struct mono_image *image = mono_image_at(mono, find_mapped_image(mono, address));
    if (!image->path) {
        return (struct bytes){0};
    }
    if (!image->file.data && !image->file_missing) {
        image->file = assembly_open(target, image->path, image->id);
        image->file_missing = !image->file.data;
    }
    if (image->file_missing) {
        notices_add(
            target->notices,
            "cannot name the methods of %s: no file has its module ID %s; keep the core, and "
            "give the file's folder with --debug-dir",
            image->path, image->id);
        target->notices->finding = true;
    }
    uint64_t offset = address - image->contents.address;
    return offset < image->file.size
               ? (struct bytes){image->file.data + offset, image->file.size - offset}
               : (struct bytes){0};
}

static enum memory_status read_with_files(struct memory *memory, uint64_t address, void *buffer,
                                          size_t size)
{
    struct mono *mono = CONTAINER_OF(memory, struct mono, memory);
    enum memory_status status = memory_fetch(mono->target->memory, address, buffer, size);
    if (status != MEMORY_NOT_CAPTURED) {
        return status;
    }
    struct piece_source source = {.target = mono->target,
                                  .topic = "mono.file",
                                  .size = PIECE_SIZE,
                                  .find = find_in_file,
                                  .context = mono};
    return pieces_read(&source, address, buffer, size);
}

void mono_init_memory(struct mono *mono)
{
    mono->memory = (struct memory){.read = read_with_files, .encoding = LITTLE_ENDIAN_64};
}
