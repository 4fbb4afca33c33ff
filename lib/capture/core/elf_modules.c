/* Which file is behind each mapping: from NT_FILE, or from the dynamic linker's own list. */
#include "capture/core/elf_core.h"

#include "target/elf_image.h"

#include <elf.h>

enum { SEGMENT_LIMIT = 64 };

/* Word indexes in the loader's `struct r_debug` and `struct link_map`. */
enum { DEBUG_FIRST_LINK = 1 };
enum { LINK_BIAS, LINK_NAME, LINK_DYNAMIC, LINK_NEXT };

/* The index of the first mapping that ends above `address`. */
static size_t first_mapping_from(const struct mappings *mappings, uint64_t address)
{
    size_t below =
        count_at_or_below(mappings->items, mappings->count, sizeof(struct mapping), address);
    return below > 0 && address < mappings->items[below - 1].end ? below - 1 : below;
}

static void label_mapping(struct mappings *mappings, uint64_t address, const char *label)
{
    if (address != 0 && mappings_find(mappings, address)) {
        struct mapping *mapping = &mappings->items[first_mapping_from(mappings, address)];
        mapping->path = mapping->path ? mapping->path : label;
    }
}

static void merge_file_list(struct core *core, const struct mappings *files)
{
    struct mappings *mappings = &core->snapshot->mappings;
    size_t segment_count = mappings->count;
    for (size_t i = 0; i < files->count; i++) {
        const struct mapping *file = &files->items[i];
        size_t below =
            count_at_or_below(mappings->items, segment_count, sizeof(*file), file->start);
        if (below > 0 && mappings->items[below - 1].start == file->start) {
            struct mapping *mapping = &mappings->items[below - 1];
            mapping->path = file->path;
            mapping->file_offset = file->file_offset;
            mapping->flags |= file->flags & MAPPING_DELETED;
        } else {
            VECTOR_PUSH(mappings, *file);
        }
    }
    core_index(core);
}

static void attach_headerless_files(struct core *core, uint64_t entry)
{
    const struct mapping *items = core->snapshot->mappings.items;
    size_t count = core->snapshot->mappings.count;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        if (!items[first].path || items[first].file_offset != 0) {
            continue;
        }
        unsigned flags = items[first].flags;
        while (end < count && items[end].path && strcmp(items[end].path, items[first].path) == 0 &&
               (items[end].file_offset != 0 || end == first + 1)) {
            flags |= items[end++].flags;
        }
        /* A program has code and data. Nothing vouches for what now has a deleted file's name. */
        bool is_main = entry >= items[first].start && entry < items[end - 1].end;
        bool given = is_main && core->run->options->files.executable;
        if (end > first + 1 && (flags & MAPPING_EXECUTE) && (given || !(flags & MAPPING_DELETED)) &&
            !core_find_range(core, items[first].start)) {
            headerless_attach(core, &(struct headerless){.path = items[first].path,
                                                         .flags = is_main ? MODULE_MAIN : 0,
                                                         .start = items[first].start,
                                                         .entry = is_main ? entry : 0});
        }
    }
}

/* Gives the mappings under a module what the core left unsaid: a path, or permissions. */
static void complete_mappings(struct core *core, const struct module *module)
{
    struct mappings *mappings = &core->snapshot->mappings;
    struct object_segment segments[SEGMENT_LIMIT];
    size_t count = elf_image_segments(&core->memory, module, segments, COUNT_OF(segments));
    for (const struct object_segment *segment = segments; segment < segments + count; segment++) {
        for (size_t i = first_mapping_from(mappings, segment->address);
             i < mappings->count &&
             mappings->items[i].start < segment->address + segment->file_size;
             i++) {
            struct mapping *mapping = &mappings->items[i];
            if (!mapping->path) {
                mapping->path = module->path;
                mapping->file_offset = segment->file_offset + (mapping->start - segment->address);
            } else if ((mapping->flags & MAPPING_UNKNOWN) == MAPPING_UNKNOWN) {
                mapping->flags = segment->flags | (mapping->flags & MAPPING_DELETED);
            }
        }
    }
}

/* Adds a module that no NT_FILE lists. Its headers, if the core has them, are at `address`. */
static bool add_unlisted(struct core *core, uint64_t address, const struct headerless *wanted,
                         struct module *module)
{
    if (elf_image_describe(&core->stored, address, &core->snapshot->arena, module) &&
        (!wanted->dynamic || wanted->dynamic == module->dynamic)) {
        module->path = wanted->path;
        module->flags = wanted->flags;
        core_add_backing(core, module, NULL);
    } else {
        const struct backing *backing = headerless_attach(core, wanted);
        if (!backing) {
            label_mapping(&core->snapshot->mappings, address, wanted->path);
            return false;
        }
        *module = backing->module;
    }
    complete_mappings(core, module);
    return true;
}

static void follow_link_map(struct core *core, const struct module *program, uint64_t vdso)
{
    struct probe probe = {.memory = &core->memory};
    uint64_t word = core->memory.encoding.word_size;
    uint64_t debug = elf_image_dynamic_value(&core->memory, program, DT_DEBUG);
    uint64_t link = debug ? probe_word(&probe, debug + DEBUG_FIRST_LINK * word) : 0;
    struct map seen CLEANUP(map_deinit) = {0};
    for (size_t i = 0; link != 0 && i < CORE_MODULE_LIMIT && !map_get(&seen, link); i++) {
        *map_slot(&seen, link) = core;
        struct headerless library = {
            .bias = probe_word(&probe, link + LINK_BIAS * word),
            .dynamic = probe_word(&probe, link + LINK_DYNAMIC * word),
            .path =
                memory_read_string(&core->memory, &core->snapshot->arena,
                                   probe_word(&probe, link + LINK_NAME * word), CORE_PATH_LIMIT),
        };
        struct module module = {0};
        if (library.path && *library.path && library.dynamic != 0 && library.bias != vdso &&
            !core_find_backing(core, library.dynamic)) {
            add_unlisted(core, library.bias, &library, &module);
        }
        link = probe_word(&probe, link + LINK_NEXT * word);
    }
}

static void find_unlisted_files(struct core *core, const struct elf_notes *notes)
{
    struct snapshot *snapshot = core->snapshot;
    const char *path = memory_read_string(&core->stored, &snapshot->arena, notes->executable_name,
                                          CORE_PATH_LIMIT);
    struct headerless wanted = {
        .path = path                ? path
                : snapshot->command ? snapshot->command
                                    : "program",
        .flags = MODULE_MAIN,
        .entry = notes->auxiliary.entry,
    };
    const struct mapping *first =
        mappings_find(&snapshot->mappings, notes->auxiliary.program_headers);
    struct module program = {0};
    if (add_unlisted(core, first ? first->start : 0, &wanted, &program)) {
        follow_link_map(core, &program, notes->auxiliary.vdso);
    } else if (snapshot->threads.count > 0) {
        notices_add(&core->run->notices,
                    "cannot find the program %s, which leads to its libraries: keep the core, and "
                    "give the program with -e",
                    wanted.path);
        core->run->notices.finding = true;
    }
}

void elf_modules_find(struct core *core, const struct elf_notes *notes)
{
    struct snapshot *snapshot = core->snapshot;
    if (notes->files.count > 0) {
        merge_file_list(core, &notes->files);
        attach_headerless_files(core, notes->auxiliary.entry);
    } else {
        find_unlisted_files(core, notes);
    }
    label_mapping(&snapshot->mappings, notes->auxiliary.vdso, "[vdso]");
    label_mapping(&snapshot->mappings, notes->auxiliary.random, "[stack]");
    modules_from_mappings(&core->capture, &notes->auxiliary);
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        complete_mappings(core, &snapshot->modules.items[i]);
    }
    /* What is still unknown is part of no program: a mapped data file. */
    for (size_t i = 0; i < snapshot->mappings.count; i++) {
        if ((snapshot->mappings.items[i].flags & MAPPING_UNKNOWN) == MAPPING_UNKNOWN) {
            snapshot->mappings.items[i].flags &= ~(unsigned)MAPPING_EXECUTE;
        }
    }
}
