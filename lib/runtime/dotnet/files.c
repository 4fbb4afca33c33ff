/* The file behind a loaded assembly: its own, or a part of a single-file program's executable. */
#include "assembly/pieces.h"
#include "base/clock.h"
#include "base/deflate.h"
#include "base/text.h"
#include "runtime/dotnet/dotnet.h"
#include "runtime/native.h"

#include <sys/stat.h>

enum { PE_HEADER_POINTER = 0x3c, PE_TIME_STAMP = 8, PE_IMAGE_SIZE = 80, PIECE_SIZE = 256 };
/* peassembly.h, and MDInternalRO with its CMiniMd (../md/inc/metamodelro.h), 8 to 10 */
enum { ASSEMBLY_METADATA = 24, METADATA_ROW_COUNTS = 48, METADATA_TABLE_COUNT = 45 };
enum { METADATA_STRINGS_SIZE = 1360, METADATA_BLOBS_SIZE = 1392 };
enum { INFLATED_LIMIT = 256 * MIB };

/* What symbol servers know a PE file by. Compilers put a hash of the contents in its time stamp. */
static uint64_t header_key(struct memory *memory, uint64_t base)
{
    struct probe probe = {.memory = memory};
    uint64_t header = base + probe_u32(&probe, base + PE_HEADER_POINTER);
    uint64_t stamp = probe_u32(&probe, header + PE_TIME_STAMP);
    uint64_t size = probe_u32(&probe, header + PE_IMAGE_SIZE);
    return probe.failed ? 0 : stamp << 32 | size;
}

/* A kernel core has no byte of an assembly's header or metadata, only the runtime's counts. */
struct shape {
    uint32_t image_size, strings_size, blobs_size;
    uint32_t row_counts[METADATA_TABLE_COUNT];
};

static uint64_t shape_key(const struct shape *shape)
{
    return bytes_hash((struct bytes){(const uint8_t *)shape, sizeof(*shape)});
}

static uint64_t loaded_shape_key(const struct dotnet_image *image)
{
    struct probe probe = {.memory = image->target->unrecorded};
    uint64_t metadata = probe_word(&probe, image->assembly + ASSEMBLY_METADATA);
    struct shape shape = {.image_size = probe_u32(&probe, image->layout + LAYOUT_SIZE)};
    shape.strings_size = probe_u32(&probe, metadata + METADATA_STRINGS_SIZE);
    shape.blobs_size = probe_u32(&probe, metadata + METADATA_BLOBS_SIZE);
    for (size_t table = 0; table < METADATA_TABLE_COUNT; table++) {
        shape.row_counts[table] =
            probe_u32(&probe, metadata + METADATA_ROW_COUNTS + table * sizeof(uint32_t));
    }
    return probe.failed ? 0 : shape_key(&shape);
}

static bool has_key(struct bytes assembly, uint64_t key)
{
    struct memory memory = scanner_memory_of(assembly);
    uint64_t header = header_key(&memory, 0);
    struct metadata metadata;
    if (header == key ||
        !metadata_open_assembly(&metadata, scanner_over(&memory, 0, assembly.size))) {
        return header == key;
    }
    struct shape flat = {.image_size = (uint32_t)assembly.size,
                         .strings_size = (uint32_t)scanner_left(&metadata.strings),
                         .blobs_size = (uint32_t)scanner_left(&metadata.blobs)};
    for (size_t table = 0; table < METADATA_TABLE_COUNT; table++) {
        flat.row_counts[table] = metadata.tables[table].row_count;
    }
    struct shape mapped = flat;
    mapped.image_size = (uint32_t)header;
    return shape_key(&flat) == key || shape_key(&mapped) == key;
}

static struct bytes extract(struct bytes file, struct bundle_place place, struct arena *arena)
{
    if (place.size == 0) {
        return file;
    }
    if (!file.data || place.offset > file.size || place.size > file.size - place.offset ||
        place.inflated_size > INFLATED_LIMIT) {
        return (struct bytes){0};
    }
    struct bytes stored = {file.data + place.offset, place.size};
    if (place.inflated_size == 0) {
        return stored;
    }
    uint8_t *data = arena_allocate(arena, place.inflated_size);
    return deflate_inflate(DEFLATE_RAW, stored, data, place.inflated_size)
               ? (struct bytes){data, place.inflated_size}
               : (struct bytes){0};
}

static const char *file_id(uint64_t key, struct bundle_place place, struct arena *arena)
{
    return arena_printf(arena, "%016" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64, key, place.offset,
                        place.size, place.inflated_size);
}

static bool file_matches(struct bytes file, const char *id)
{
    uint64_t numbers[4];
    char *rest = without_const(id);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        numbers[i] = strtoull(rest + (*rest == '-'), &rest, 16);
    }
    CLEANUP(arena_deinit) struct arena scratch = {0};
    struct bundle_place place = {numbers[2], numbers[1], numbers[3]};
    return has_key(extract(file, place, &scratch), numbers[0]);
}

static const char *file_path(const struct dotnet_image *image)
{
    const struct module *executable = native_executable(image->target->snapshot);
    return image->place.size > 0 && executable ? executable->path : image->path;
}

/*
 * A new build in which only lines have moved has the same shape. So a file that was written after
 * the core is passed over, and only its name is sought in the folders that the user gave.
 */
static const char *unchanged_path(const struct dotnet_image *image, struct arena *arena)
{
    const char *path = file_path(image);
    struct stat status;
    bool is_newer =
        stat(path, &status) == 0 &&
        status.st_mtime > (time_t)(image->target->snapshot->time / NANOSECONDS_PER_SECOND);
    return is_newer ? arena_printf(arena, "/%s", text_base_name(path)) : path;
}

static void open_file(struct dotnet_image *image)
{
    struct target *target = image->target;
    uint64_t key = header_key(target->unrecorded, image->base);
    const char *path = key != 0 ? file_path(image) : unchanged_path(image, image->arena);
    key = key != 0 ? key : loaded_shape_key(image);
    image->file_sought = true;
    if (key != 0 && target->open_companion) {
        const char *id = file_id(key, image->place, image->arena);
        image->file = extract(
            target->open_companion(target->finder, target->snapshot, path, id, file_matches),
            image->place, image->arena);
    }
    if (!image->file.data) {
        notices_add(target->notices,
                    "cannot read the methods of %s: %s; keep the core, and give the folder of the "
                    "file that ran with --debug-dir",
                    image->path,
                    path != file_path(image) ? "its file is newer than the core"
                                             : "no file matches the one that was loaded");
        target->notices->finding = true;
    }
}

static struct bytes find_in_file(void *context, uint64_t address)
{
    struct dotnet_image *image = context;
    if (!image->file_sought) {
        open_file(image);
    }
    uint64_t offset = address - image->base;
    struct memory memory = scanner_memory_of(image->file);
    struct scanner rest = scanner_over(&memory, 0, image->file.size);
    struct metadata metadata;
    if (!image->is_mapped || offset < MEMORY_PAGE_SIZE) {
        scanner_skip(&rest, offset);
    } else if (metadata_open_assembly(&metadata, rest)) {
        rest = metadata_at(&metadata, (uint32_t)offset);
    } else {
        scanner_fail(&rest);
    }
    size_t size = scanner_left(&rest);
    return size > 0 ? (struct bytes){image->file.data + rest.address, size} : (struct bytes){0};
}

enum memory_status dotnet_read_image(struct memory *memory, uint64_t address, void *buffer,
                                     size_t size)
{
    struct dotnet_image *image = CONTAINER_OF(memory, struct dotnet_image, memory);
    enum memory_status status = memory_fetch(image->target->memory, address, buffer, size);
    if (status == MEMORY_OK || !image->path || address - image->base > UINT32_MAX ||
        text_equal(image->target->snapshot->source, "live")) {
        return status;
    }
    struct piece_source source = {.target = image->target,
                                  .topic = image->is_mapped ? "dotnet.section" : "dotnet.file",
                                  .origin = image->base,
                                  .size = PIECE_SIZE,
                                  .find = find_in_file,
                                  .context = image};
    return pieces_read(&source, address, buffer, size);
}

/* An executable is listed once, under the first of its assemblies that needed it. */
static const char *executable_id(struct dotnet_image *image, const char *path)
{
    const struct snapshot *snapshot = image->target->snapshot;
    for (size_t i = 0; i < snapshot->companions.count; i++) {
        if (strcmp(snapshot->companions.items[i].path, path) == 0) {
            return snapshot->companions.items[i].id;
        }
    }
    if (!target_is_capturing(image->target)) {
        return NULL;
    }
    /* Where the core lacks the header, this has it from the file that was accepted. */
    uint64_t key = header_key(&image->memory, image->base);
    return file_id(key, image->place, image->arena);
}

struct bytes dotnet_open_assembly(struct dotnet_image *image)
{
    if (image->place.size == 0) {
        return assembly_open(image->target, image->path, image->id);
    }
    const char *path = file_path(image);
    const char *id = executable_id(image, path);
    struct bytes assembly =
        id ? extract(target_open_companion(image->target, path, id, file_matches), image->place,
                     image->arena)
           : (struct bytes){0};
    return assembly_matches(assembly, image->id) ? assembly : (struct bytes){0};
}
