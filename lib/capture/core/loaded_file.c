#include "capture/core/loaded_file.h"

#include "object/elf_format.h"

size_t loaded_file_read_some(const struct loaded_file *file, unsigned excluded_flags,
                             uint64_t address, uint8_t *buffer, size_t size)
{
    struct bytes contents = file->object->contents;
    for (size_t i = 0; i < file->object->segments.count; i++) {
        const struct object_segment *segment = &file->object->segments.items[i];
        /* Files are mapped by whole pages, so a segment brings its neighbours' bytes along. */
        uint64_t slack = segment->address % MEMORY_PAGE_SIZE;
        uint64_t length = align_up(slack + segment->file_size, MEMORY_PAGE_SIZE);
        uint64_t inside = address - file->bias - (segment->address - slack);
        if ((segment->flags & excluded_flags) || segment->file_size == 0 || inside >= length) {
            continue;
        }
        uint64_t offset = segment->file_offset - slack + inside;
        if (offset >= align_up(contents.size, MEMORY_PAGE_SIZE)) {
            return 0;
        }
        size = min_u64(size, length - inside);
        if (offset >= contents.size) {
            size = min_u64(size, align_up(offset, MEMORY_PAGE_SIZE) - offset);
            memset(buffer, 0, size);
            return size;
        }
        size = min_u64(size, contents.size - offset);
        memcpy(buffer, contents.data + offset, size);
        return size;
    }
    return 0;
}

static enum memory_status read_file(struct memory *memory, uint64_t address, void *buffer,
                                    size_t size)
{
    const struct loaded_file *file = CONTAINER_OF(memory, struct loaded_file, memory);
    for (size_t done = 0, got; done < size; done += got) {
        got = loaded_file_read_some(file, 0, address + done, (uint8_t *)buffer + done, size - done);
        if (got == 0) {
            return MEMORY_NOT_CAPTURED;
        }
    }
    return MEMORY_OK;
}

struct loaded_file loaded_file_of(const struct object *object, uint64_t bias)
{
    return (struct loaded_file){{.read = read_file, .encoding = object->encoding}, object, bias};
}

uint64_t loaded_file_base(const struct object *object)
{
    return object->segments.items[0].address - object->segments.items[0].file_offset;
}

uint64_t loaded_file_moved_headers(const struct loaded_file *file)
{
    struct elf_header header;
    const struct object *object = file->object;
    for (size_t i = 0; elf_parse_header(object->contents, &header) && i < object->segments.count;
         i++) {
        const struct object_segment *segment = &object->segments.items[i];
        uint64_t inside = header.segments_offset - segment->file_offset;
        if (inside < segment->file_size) {
            return i == 0 ? 0 : file->bias + segment->address + inside;
        }
    }
    return 0;
}
