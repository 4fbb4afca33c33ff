#include "capture/modules.h"

#include "target/elf_image.h"

#include <elf.h>

enum { SEGMENT_LIMIT = 32 };

struct auxiliary_vector auxiliary_vector_parse(struct bytes bytes, struct encoding encoding)
{
    uint64_t values[AT_SYSINFO_EHDR + 1] = {0};
    for (struct cursor cursor = cursor_over(bytes, encoding); cursor_more(&cursor);) {
        uint64_t type = cursor_word(&cursor);
        uint64_t value = cursor_word(&cursor);
        if (type == AT_NULL) {
            break;
        }
        if (type < COUNT_OF(values)) {
            values[type] = value;
        }
    }
    return (struct auxiliary_vector){
        .program_headers = values[AT_PHDR],
        .program_header_count = values[AT_PHNUM],
        .entry = values[AT_ENTRY],
        .loader_base = values[AT_BASE],
        .vdso = values[AT_SYSINFO_EHDR],
        .random = values[AT_RANDOM],
    };
}

/* Reading a mapped data file could fault it in, or hang on a dead server: look for code first. */
static bool may_start_module(const struct mappings *mappings, size_t first)
{
    const struct mapping *start = &mappings->items[first];
    if (!start->path || start->path[0] == '[' || start->file_offset != 0 ||
        (start->flags & MAPPING_DEVICE) || !(start->flags & MAPPING_READ)) {
        return false;
    }
    for (size_t i = first; i < mappings->count && i - first < SEGMENT_LIMIT; i++) {
        const struct mapping *mapping = &mappings->items[i];
        bool same_file = mapping->path && strcmp(mapping->path, start->path) == 0;
        /* Code that was moved to huge pages has lost its name, but not its place. */
        bool adjacent = i > first && mapping->start == mapping[-1].end;
        if (mapping->flags & MAPPING_EXECUTE) {
            return same_file || (adjacent && mapping->file_offset == 0);
        }
        if (mapping->path && !same_file) {
            return false;
        }
    }
    return false;
}

/* A file that is only mapped for reading has an ELF header too, but its code is not in place. */
static bool is_loaded(struct memory *memory, const struct mappings *mappings,
                      const struct module *module)
{
    struct object_segment segments[SEGMENT_LIMIT];
    size_t count = elf_image_segments(memory, module, segments, COUNT_OF(segments));
    for (size_t i = 0; i < count; i++) {
        const struct mapping *mapping = mappings_find(mappings, segments[i].address);
        if (!(segments[i].flags & MAPPING_EXECUTE) || !mapping ||
            !(mapping->flags & MAPPING_EXECUTE)) {
            continue;
        }
        bool same_file = mapping->path && strcmp(mapping->path, module->path) == 0;
        if (!same_file || mapping->file_offset + (segments[i].address - mapping->start) ==
                              segments[i].file_offset) {
            return true;
        }
    }
    return false;
}

static uint64_t find_moved_headers(struct memory *memory, const struct mappings *mappings,
                                   size_t first)
{
    const struct mapping *start = &mappings->items[first];
    uint64_t offset = elf_image_program_header_offset(memory, start->start);
    for (size_t i = first; i < mappings->count && i - first < SEGMENT_LIMIT; i++) {
        const struct mapping *mapping = &mappings->items[i];
        /* The loader leaves the holes between segments mapped, but inaccessible. */
        if (mapping->path && start->path && strcmp(mapping->path, start->path) == 0 &&
            (mapping->flags & MAPPING_READ) &&
            offset - mapping->file_offset < mapping->end - mapping->start) {
            return i == first ? 0 : mapping->start + (offset - mapping->file_offset);
        }
    }
    return 0;
}

void modules_from_mappings(struct capture *capture, const struct auxiliary_vector *auxiliary)
{
    struct snapshot *snapshot = &capture->snapshot;
    struct memory *memory = &capture->recorder.unrecorded;
    capture->private_start = auxiliary->random;
    uint64_t covered = 0;
    for (size_t i = 0; i < snapshot->mappings.count; i++) {
        const struct mapping *mapping = &snapshot->mappings.items[i];
        bool vdso = auxiliary->vdso && mapping->start == auxiliary->vdso;
        struct module module = {.path = vdso ? "[vdso]" : mapping->path};
        /* With 64 KiB alignment the loader has a hole, in which the kernel may put the vDSO. */
        if ((mapping->start < covered && !vdso) ||
            !(vdso || may_start_module(&snapshot->mappings, i))) {
            continue;
        }
        module.moved_headers = find_moved_headers(memory, &snapshot->mappings, i);
        if (!elf_image_describe(memory, mapping->start, &snapshot->arena, &module) ||
            !(vdso || is_loaded(memory, &snapshot->mappings, &module))) {
            continue;
        }
        /* The vDSO's section headers lie past its loaded segment. */
        module.end = vdso ? mapping->end : module.end;
        module.path = arena_string(&snapshot->arena, module.path);
        bool main = auxiliary->entry >= module.start && auxiliary->entry < module.end;
        module.flags = (vdso ? MODULE_IN_MEMORY : 0U) | (main ? MODULE_MAIN : 0U) |
                       (module.start == auxiliary->loader_base ? MODULE_LOADER : 0U) |
                       (mapping->flags & MAPPING_DELETED ? MODULE_DELETED : 0U);
        VECTOR_PUSH(&snapshot->modules, module);
        covered = max_u64(covered, module.end);
    }
}
