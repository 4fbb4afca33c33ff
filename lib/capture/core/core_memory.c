/* A dump's memory: what it stores, then what its modules' files hold. */
#include "capture/core/core.h"

#include "target/symbol_hints.h"

void core_expect(struct core *core, uint64_t offset, uint64_t size)
{
    if (size > 0) {
        core->expected_size = max_u64(core->expected_size, offset + min_u64(size, ~offset));
    }
}

void core_add_range(struct core *core, uint64_t address, uint64_t size, uint64_t offset)
{
    core_expect(core, offset, size);
    size = offset < core->file.size ? min_u64(size, core->file.size - offset) : 0;
    if (address + size > address) {
        VECTOR_PUSH(&core->ranges, (struct stored_range){address, address + size, offset});
    }
}

static void index_ranges(struct core *core)
{
    VECTOR_SORT_BY_KEY(&core->ranges);
    size_t kept = 0;
    uint64_t covered = 0;
    /* Ranges that share their bytes must not make a small dump into a huge one. */
    uint64_t budget = core->file.size;
    for (size_t i = 0; i < core->ranges.count; i++) {
        struct stored_range range = core->ranges.items[i];
        uint64_t start = max_u64(range.start, covered);
        if (start < range.end && range.end - start <= budget) {
            budget -= range.end - start;
            core->ranges.items[kept++] =
                (struct stored_range){start, range.end, range.offset + (start - range.start)};
            covered = range.end;
        }
    }
    core->ranges.count = kept;
}

static void index_mappings(struct mappings *mappings)
{
    VECTOR_SORT_BY_KEY(mappings);
    size_t kept = 0;
    uint64_t covered = 0;
    for (size_t i = 0; i < mappings->count; i++) {
        struct mapping mapping = mappings->items[i];
        uint64_t start = max_u64(mapping.start, covered);
        if (start < mapping.end) {
            mapping.file_offset += start - mapping.start;
            mapping.start = start;
            mappings->items[kept++] = mapping;
            covered = mapping.end;
        }
    }
    mappings->count = kept;
}

void core_index(struct core *core)
{
    index_ranges(core);
    index_mappings(&core->snapshot->mappings);
}

const struct stored_range *core_find_range(const struct core *core, uint64_t address)
{
    const struct stored_range *ranges = core->ranges.items;
    size_t below = count_at_or_below(ranges, core->ranges.count, sizeof(*ranges), address);
    return below > 0 && address < ranges[below - 1].end ? &ranges[below - 1] : NULL;
}

/* The start of the first range above `address`, or UINT64_MAX. */
static uint64_t next_range_start(const struct core *core, uint64_t address)
{
    const struct stored_range *ranges = core->ranges.items;
    size_t below = count_at_or_below(ranges, core->ranges.count, sizeof(*ranges), address);
    return below < core->ranges.count ? ranges[below].start : UINT64_MAX;
}

static size_t backings_at_or_below(const struct core *core, uint64_t address)
{
    return count_at_or_below(core->backings.items, core->backings.count, sizeof(struct backing),
                             address);
}

struct backing *core_find_backing(const struct core *core, uint64_t address)
{
    size_t below = backings_at_or_below(core, address);
    struct backing *backing = below > 0 ? &core->backings.items[below - 1] : NULL;
    return backing && address < backing->module.end ? backing : NULL;
}

void core_add_backing(struct core *core, const struct module *module, const struct object *object)
{
    if (core->backings.count == CORE_MODULE_LIMIT || core_find_backing(core, module->start)) {
        return;
    }
    size_t index = backings_at_or_below(core, module->start);
    VECTOR_RESERVE(&core->backings, 1);
    struct backing *backing = &core->backings.items[index];
    memmove(backing + 1, backing, (core->backings.count++ - index) * sizeof(*backing));
    *backing = (struct backing){*module, object != NULL, object};
}

const struct object *core_open_backing(struct core *core, struct backing *backing)
{
    if (!backing->searched && !(backing->module.flags & MODULE_IN_MEMORY)) {
        /* A module with no build ID is checked by what the dump holds of it. */
        symbol_hints_fingerprint(&core->stored, &core->snapshot->arena, &backing->module);
        backing->object = finder_open_module(core->run->finder, core->snapshot, &backing->module);
    }
    backing->searched = true;
    return backing->object;
}

/* Reads up to where the source of the bytes changes, and returns how much that was. */
static size_t read_some(struct core *core, bool use_files, uint64_t address, uint8_t *buffer,
                        size_t size)
{
    const struct stored_range *range = core_find_range(core, address);
    if (range) {
        size = min_u64(size, range->end - address);
        uint64_t offset = range->offset + (address - range->start);
        return core_file_read(&core->file, offset, buffer, size) ? size : 0;
    }
    struct backing *backing = use_files ? core_find_backing(core, address) : NULL;
    if (!backing || !core_open_backing(core, backing)) {
        return 0;
    }
    size = min_u64(size, next_range_start(core, address) - address);
    /* A file says what a variable started as, not what it was at the end. */
    struct loaded_file file = loaded_file_of(backing->object, backing->module.bias);
    return loaded_file_read_some(&file, MAPPING_WRITE, address, buffer, size);
}

static enum memory_status read_all(struct core *core, bool use_files, uint64_t address,
                                   uint8_t *buffer, size_t size)
{
    for (size_t done = 0, got; done < size; done += got) {
        const struct mapping *mapping = mappings_find(&core->snapshot->mappings, address + done);
        if (mapping && mapping->flags == 0) {
            return MEMORY_UNMAPPED;
        }
        got = read_some(core, use_files, address + done, buffer + done, size - done);
        if (got == 0) {
            return !mapping && core->lists_all_mappings ? MEMORY_UNMAPPED : MEMORY_NOT_CAPTURED;
        }
    }
    return MEMORY_OK;
}

static enum memory_status read_stored(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    return read_all(CONTAINER_OF(memory, struct core, stored), false, address, buffer, size);
}

static enum memory_status read_with_files(struct memory *memory, uint64_t address, void *buffer,
                                          size_t size)
{
    return read_all(CONTAINER_OF(memory, struct core, memory), true, address, buffer, size);
}

static uint64_t next_stored(struct memory *memory, uint64_t address)
{
    return next_range_start(CONTAINER_OF(memory, struct core, memory), address - 1);
}

void core_memory_init(struct core *core, struct encoding encoding)
{
    core->stored = (struct memory){.read = read_stored, .encoding = encoding};
    core->memory =
        (struct memory){.read = read_with_files, .next_held = next_stored, .encoding = encoding};
}
