#include "object/fingerprint.h"

#include "base/buffer.h"

#include <sys/stat.h>

enum {
    HASH_SIZE = 8,
    HEADER_SIZE = 64, /* skipped: it locates the section headers, which stripping moves */
    BLOCK_SIZE = 16 * KIB,
    BLOCK_LIMIT = 64, /* a larger segment is sampled evenly, to bound the cost of a capture */
};

/* Hashes are chained as little-endian bytes, so that every host gets the same. */
static bool hash_range(struct memory *memory, uint64_t address, size_t size, uint8_t *hash)
{
    uint8_t block[HASH_SIZE + BLOCK_SIZE];
    memcpy(block, hash, HASH_SIZE);
    if (!memory_read(memory, address, block + HASH_SIZE, size)) {
        return false;
    }
    uint64_t value = bytes_hash((struct bytes){block, HASH_SIZE + size});
    for (size_t i = 0; i < HASH_SIZE; i++) {
        hash[i] = (uint8_t)(value >> (8 * i));
    }
    return true;
}

static bool hash_segment(struct memory *memory, const struct object_segment *segment, uint8_t *hash)
{
    uint64_t stride = max_u64(BLOCK_SIZE, segment->file_size / BLOCK_LIMIT);
    uint64_t offset = segment->file_offset == 0 ? HEADER_SIZE : 0;
    for (size_t i = 0; i <= BLOCK_LIMIT && offset < segment->file_size; i++, offset += stride) {
        if (!hash_range(memory, segment->address + offset,
                        min_u64(BLOCK_SIZE, segment->file_size - offset), hash)) {
            return false;
        }
    }
    return true;
}

struct bytes fingerprint_of_image(struct memory *memory, const struct object_segment *segments,
                                  size_t count, bool first_page_only, struct arena *arena)
{
    uint8_t hashes[2 * HASH_SIZE] = {0};
    if (count == 0 || segments[0].file_size <= HEADER_SIZE || (segments[0].flags & MAPPING_WRITE) ||
        !hash_range(memory, segments[0].address + HEADER_SIZE,
                    min_u64(segments[0].file_size, MEMORY_PAGE_SIZE) - HEADER_SIZE, hashes)) {
        return (struct bytes){0};
    }
    bool whole = !first_page_only;
    for (size_t i = 0; i < count && whole; i++) {
        whole = (segments[i].flags & MAPPING_WRITE) ||
                hash_segment(memory, &segments[i], hashes + HASH_SIZE);
    }
    return arena_bytes(arena, (struct bytes){hashes, whole ? sizeof(hashes) : HASH_SIZE});
}

struct object_memory {
    struct memory memory;
    const struct object *object;
};

static enum memory_status read_object(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    struct bytes bytes =
        object_bytes_at(CONTAINER_OF(memory, struct object_memory, memory)->object, address);
    if (bytes.size < size) {
        return MEMORY_UNMAPPED;
    }
    memcpy(buffer, bytes.data, size);
    return MEMORY_OK;
}

struct bytes fingerprint_of_object(struct object *object, bool first_page_only)
{
    struct object_memory file = {{.read = read_object, .encoding = object->encoding}, object};
    return fingerprint_of_image(&file.memory, object->segments.items, object->segments.count,
                                first_page_only, &object->arena);
}

bool fingerprint_matches(struct bytes fingerprint, struct object *object)
{
    return bytes_equal(fingerprint, fingerprint_of_object(object, fingerprint.size == HASH_SIZE));
}

bool fingerprint_starts_alike(struct bytes fingerprint, struct object *object)
{
    return fingerprint_matches(
        (struct bytes){fingerprint.data, min_u64(fingerprint.size, HASH_SIZE)}, object);
}

uint64_t fingerprint_mapped_stamp(const struct snapshot *snapshot, const struct module *module)
{
    const struct mapping *mapping = mappings_find(&snapshot->mappings, module->start);
    if (!mapping || mapping->inode == 0 || (mapping->flags & MAPPING_DELETED)) {
        return 0;
    }
    CLEANUP(buffer_deinit) struct buffer path = {0};
    buffer_printf(&path, "/proc/%" PRId64 "/root%s", snapshot->pid, module->path);
    uint64_t stamp = object_stamp_of_path(buffer_string(&path));
    struct stat status;
    return stat(buffer_string(&path), &status) == 0 && status.st_ino == mapping->inode ? stamp : 0;
}
