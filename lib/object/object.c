#include "object/object.h"

#include "base/file.h"
#include "base/portable.h"
#include "object/elf_file.h"
#include "object/macho.h"
#include "object/symbols.h"

#include <sys/stat.h>

struct object *object_open_bytes(struct bytes contents, const char *name, const struct arch *arch,
                                 struct error *error)
{
    struct object *object = NULL;

    if (elf_file_recognize(contents)) {
        object = elf_file_open(contents, name, error);
    } else if (macho_recognize(contents)) {
        object = macho_open(contents, name, arch, error);
    } else {
        error_set(error, "cannot read %s: not an ELF or Mach-O file", name);
    }
    if (object) {
        object->path = arena_string(&object->arena, name);
    }
    return object;
}

uint64_t object_stamp_of_path(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return 0;
    }
    const uint64_t fields[] = {
        (uint64_t)status.st_dev,          status.st_ino,
        (uint64_t)status.st_size,         (uint64_t)status.st_mtim.tv_sec,
        (uint64_t)status.st_mtim.tv_nsec, (uint64_t)status.st_ctim.tv_sec,
        (uint64_t)status.st_ctim.tv_nsec,
    };
    return bytes_hash((struct bytes){(const uint8_t *)fields, sizeof(fields)});
}

struct object *object_open(const char *path, const struct arch *arch, struct error *error)
{
    return object_open_at(path, 0, arch, error);
}

struct object *object_open_at(const char *path, uint64_t offset, const struct arch *arch,
                              struct error *error)
{
    /* The stamp comes first: a file replaced in between then gets one that never recurs. */
    uint64_t stamp = object_stamp_of_path(path);
    struct bytes contents;
    if (stamp == 0 || !file_map(path, &contents)) {
        error_set_errno(error, "cannot open %s", path);
        return NULL;
    }
    struct cursor file = cursor_at(cursor_over(contents, LITTLE_ENDIAN_64), offset);
    struct bytes image = cursor_bytes(&file, cursor_left(&file));
    struct object *object =
        object_open_bytes(elf_file_recognize(image) ? image : contents, path, arch, error);
    if (!object) {
        file_unmap(&contents);
        return NULL;
    }
    object->mapped = contents;
    object->stamp = stamp;
    return object;
}

void object_close(struct object *object)
{
    if (!object) {
        return;
    }
    struct object members = *object;
    object->format->close(object);
    if (members.functions) {
        function_table_deinit(members.functions);
    }
    VECTOR_DEINIT(&members.segments);
    arena_deinit(&members.arena);
    if (members.mapped.data) {
        file_unmap(&members.mapped);
    }
}

struct bytes object_bytes_at(const struct object *object, uint64_t address)
{
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct object_segment *segment = &object->segments.items[i];
        uint64_t offset = address - segment->address;
        if (offset < segment->file_size) {
            struct cursor file = cursor_over(object->contents, object->encoding);
            cursor_seek(&file, segment->file_offset);
            cursor_skip(&file, offset);
            return cursor_bytes(&file, min_u64(segment->file_size - offset, cursor_left(&file)));
        }
    }
    return (struct bytes){0};
}

bool object_bias_of_code(const struct object *object, uint64_t offset, uint64_t address,
                         uint64_t *bias)
{
    /* A mapping starts at a page, which may be large, so it is the first code to end after that. */
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct object_segment *segment = &object->segments.items[i];
        if ((segment->flags & MAPPING_EXECUTE) &&
            offset < segment->file_offset + segment->file_size) {
            *bias = address - offset - (segment->address - segment->file_offset);
            return true;
        }
    }
    return false;
}
