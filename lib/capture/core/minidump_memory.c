/* The memory that a minidump holds, and what it says of the rest. */
#include "capture/core/minidump.h"

#include "capture/maps.h"

enum { RANGE_SIZE = 16 };
enum { REGION_LENGTH = 24, REGION_SIZE = 48, REGION_COMMITTED = 0x1000 };
enum { PAGE_READABLE = 0xee, PAGE_WRITABLE = 0xcc, PAGE_EXECUTABLE = 0xf0 };

static void read_ranges(struct minidump *dump)
{
    struct cursor list = minidump_list(dump, MINIDUMP_MEMORY, RANGE_SIZE);
    while (cursor_more(&list)) {
        uint64_t address = cursor_u64(&list);
        struct extent contents = minidump_location(dump, &list);
        core_add_range(dump->core, address, contents.size, contents.address);
    }
    /* A full dump stores its ranges back to back. */
    struct cursor full = minidump_stream(dump, MINIDUMP_MEMORY_64);
    uint64_t count = cursor_u64(&full);
    for (uint64_t offset = cursor_u64(&full); count > 0 && cursor_more(&full); count--) {
        uint64_t address = cursor_u64(&full);
        uint64_t size = cursor_u64(&full);
        core_add_range(dump->core, address, size, offset);
        offset += size;
    }
}

static void read_linux_maps(struct minidump *dump, struct mappings *mappings)
{
    struct bytes text = minidump_stream(dump, MINIDUMP_LINUX_MAPS).bytes;
    CLEANUP(interner_deinit) struct interner paths = {0};
    maps_parse(arena_text(&dump->scratch, text.data, text.size), &paths, mappings);
    /* The dump lists its modules itself, and its memory is safe to read whatever was mapped. */
    for (size_t i = 0; i < mappings->count; i++) {
        struct mapping *mapping = &mappings->items[i];
        mapping->path = mapping->path && strcmp(mapping->path, "[stack]") == 0 ? "[stack]" : NULL;
        mapping->flags &= MAPPING_READ | MAPPING_WRITE | MAPPING_EXECUTE;
    }
}

static void read_regions(struct minidump *dump, struct mappings *mappings)
{
    struct cursor list = minidump_stream(dump, MINIDUMP_REGIONS);
    uint32_t header_size = cursor_u32(&list);
    uint32_t entry_size = cursor_u32(&list);
    cursor_seek(&list, header_size);
    while (entry_size >= REGION_SIZE && cursor_more(&list)) {
        struct cursor entry = cursor_slice(&list, entry_size);
        struct mapping mapping = {.start = cursor_u64(&entry)};
        cursor_seek(&entry, REGION_LENGTH);
        mapping.end = mapping.start + cursor_u64(&entry);
        uint32_t state = cursor_u32(&entry);
        uint32_t protection = cursor_u32(&entry);
        mapping.flags = (protection & PAGE_READABLE ? MAPPING_READ : 0) |
                        (protection & PAGE_WRITABLE ? MAPPING_WRITE : 0) |
                        (protection & PAGE_EXECUTABLE ? MAPPING_EXECUTE : 0);
        if (state == REGION_COMMITTED) {
            VECTOR_PUSH(mappings, mapping);
        }
    }
}

/* With no map of the process, the range that a thread's sp is in counts as its stack. */
static void map_stacks(struct core *core)
{
    struct snapshot *snapshot = core->snapshot;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        uint64_t sp = registers_get(&snapshot->threads.items[i].registers, snapshot->arch->sp);
        const struct stored_range *range = core_find_range(core, sp);
        if (range) {
            VECTOR_PUSH(&snapshot->mappings,
                        (struct mapping){.start = range->start,
                                         .end = range->end,
                                         .flags = MAPPING_READ | MAPPING_WRITE});
        }
    }
}

void minidump_read_memory(struct minidump *dump)
{
    struct core *core = dump->core;
    struct mappings *mappings = &core->snapshot->mappings;
    read_ranges(dump);
    read_linux_maps(dump, mappings);
    if (mappings->count == 0) {
        read_regions(dump, mappings);
    }
    core_index(core);
    if (mappings->count == 0) {
        map_stacks(core);
        core_index(core);
    }
}
