/* Which file is behind each mapping: from NT_FILE, or from the dynamic linker's own list. */
#include "capture/core/elf_core.h"

#include "capture/maps.h"
#include "target/elf_image.h"

#include <elf.h>

enum { SEGMENT_LIMIT = 64 };

/* Word indexes in the loader's `struct r_debug` and `struct link_map`. */
enum { DEBUG_FIRST_LINK = 1 };
enum { LINK_BIAS, LINK_NAME, LINK_DYNAMIC, LINK_NEXT };

static void label_mapping(struct mappings *mappings, uint64_t address, const char *label)
{
    if (address != 0 && mappings_find(mappings, address)) {
        struct mapping *mapping = &mappings->items[maps_first_ending_after(mappings, address)];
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
            continue;
        }
        /* .NET's createdump writes one segment for pages of neighbouring files. */
        if (below > 0 && mappings->items[below - 1].end > file->start) {
            mappings->items[below - 1].end = file->start;
        }
        VECTOR_PUSH(mappings, *file);
    }
    core_index(core);
}

/* Whether any was attached. */
static bool attach_headerless_files(struct core *core, uint64_t entry)
{
    const struct mapping *items = core->snapshot->mappings.items;
    bool attached = false;
    for (struct file_run run = {0}; modules_next_unclaimed_run(core->snapshot, &run);) {
        /* A program has code and data. A deleted file's name may now be another's. */
        bool is_main = entry >= items[run.first].start && entry < items[run.end - 1].end;
        bool given = is_main && core->run->options->files.executable;
        if ((run.end == run.first + 1 && !is_main) || !(run.flags & MAPPING_EXECUTE) ||
            ((run.flags & MAPPING_DELETED) && !given)) {
            continue;
        }
        struct headerless wanted = {.path = items[run.first].path,
                                    .flags = is_main ? MODULE_MAIN : 0,
                                    .start = items[run.first].start,
                                    .file_offset = items[run.first].file_offset,
                                    .entry = is_main ? entry : 0};
        const struct backing *backing = headerless_attach(core, &wanted);
        /* Another image of the same file may follow. */
        while (backing && run.end > run.first + 1 &&
               items[run.end - 1].start >= backing->module.end) {
            run.end--;
        }
        attached |= backing != NULL;
    }
    return attached;
}

/* Some writers list no segment for memory that they leave out. */
static void add_missing_mappings(struct core *core, const struct module *module)
{
    struct mappings *mappings = &core->snapshot->mappings;
    struct mappings listed = *mappings;
    struct object_segment segments[SEGMENT_LIMIT];
    size_t count = elf_image_segments(&core->memory, module, segments, COUNT_OF(segments));
    for (const struct object_segment *segment = segments; segment < segments + count; segment++) {
        listed.items = mappings->items;
        if (!mappings_find(&listed, segment->address)) {
            struct mapping mapping = {
                .start = align_down(segment->address, MEMORY_PAGE_SIZE),
                .end = align_up(segment->address + segment->file_size, MEMORY_PAGE_SIZE),
                .flags = segment->flags};
            VECTOR_PUSH(mappings, mapping);
        }
    }
    if (mappings->count > listed.count) {
        core_index(core);
    }
}

/* Fills in what the core omits of a module's mappings: a path, or permissions. */
static void complete_mappings(struct core *core, const struct module *module)
{
    struct mappings *mappings = &core->snapshot->mappings;
    struct object_segment segments[SEGMENT_LIMIT];
    size_t count = elf_image_segments(&core->memory, module, segments, COUNT_OF(segments));
    for (const struct object_segment *segment = segments; segment < segments + count; segment++) {
        for (size_t i = maps_first_ending_after(mappings, segment->address);
             i < mappings->count &&
             mappings->items[i].start < segment->address + segment->file_size;
             i++) {
            struct mapping *mapping = &mappings->items[i];
            if (!mapping->path) {
                mapping->path = module->path;
                mapping->file_offset = module->file_offset + segment->file_offset +
                                       (mapping->start - segment->address);
            } else if ((mapping->flags & MAPPING_UNKNOWN) == MAPPING_UNKNOWN) {
                mapping->flags = segment->flags | (mapping->flags & MAPPING_DELETED);
            }
        }
    }
}

/* Names the mappings from `start` to the one that holds `inside`, for a file that is not at hand.
 */
static void label_file(struct mappings *mappings, uint64_t start, uint64_t inside, const char *path)
{
    size_t first = maps_first_ending_after(mappings, start);
    for (size_t i = first; start != 0 && i < mappings->count && i - first < SEGMENT_LIMIT &&
                           mappings->items[i].start <= max_u64(start, inside);
         i++) {
        struct mapping *mapping = &mappings->items[i];
        if (!mapping->path) {
            mapping->path = path;
            mapping->file_offset = mapping->start - min_u64(start, mapping->start);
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
            label_file(&core->snapshot->mappings, address, max_u64(wanted->entry, wanted->dynamic),
                       wanted->path);
            return false;
        }
        *module = backing->module;
    }
    add_missing_mappings(core, module);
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
    const char *path = memory_read_string(&core->stored, &snapshot->arena,
                                          notes->auxiliary.executable_name, CORE_PATH_LIMIT);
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

static bool has_program(const struct snapshot *snapshot, const struct elf_notes *notes)
{
    return notes->auxiliary.entry == 0 ||
           mappings_find(&snapshot->mappings, notes->auxiliary.entry);
}

/* A file whose permissions are still unknown is data, unless it is mapped as a program is. */
static void settle_unknown_mappings(struct snapshot *snapshot, uint64_t entry)
{
    struct mapping *items = snapshot->mappings.items;
    for (struct file_run run = {0}; modules_next_unclaimed_run(snapshot, &run);) {
        bool is_main = entry >= items[run.first].start && entry < items[run.end - 1].end;
        bool has_data = run.end > run.first + 1 && (run.flags & MAPPING_WRITE);
        for (size_t i = run.first; i < run.end; i++) {
            if ((items[i].flags & MAPPING_UNKNOWN) == MAPPING_UNKNOWN) {
                items[i].flags &=
                    ~(unsigned)(is_main || has_data ? MAPPING_SHARED : MAPPING_EXECUTE);
            }
        }
    }
}

void elf_modules_find(struct core *core, const struct elf_notes *notes)
{
    struct snapshot *snapshot = core->snapshot;
    merge_file_list(core, &notes->files);
    core->lists_files = notes->files.count > 0 && has_program(snapshot, notes);
    if (!core->lists_files) {
        find_unlisted_files(core, notes);
    }
    label_mapping(&snapshot->mappings, notes->auxiliary.vdso, "[vdso]");
    label_mapping(&snapshot->mappings, notes->auxiliary.random, "[stack]");
    modules_add_images(&core->capture, &notes->auxiliary);
    if (notes->files.count > 0 && attach_headerless_files(core, notes->auxiliary.entry)) {
        recorder_refresh(&core->capture.recorder);
        modules_add_images(&core->capture, &notes->auxiliary);
    }
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        complete_mappings(core, &snapshot->modules.items[i]);
    }
    settle_unknown_mappings(snapshot, notes->auxiliary.entry);
    modules_add_named(snapshot, &notes->auxiliary);
}
