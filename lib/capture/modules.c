#include "capture/modules.h"

#include "base/text.h"
#include "target/elf_image.h"

#include <elf.h>

enum { SEGMENT_LIMIT = 32, PATH_LIMIT = 4096 };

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
        .entry = values[AT_ENTRY],
        .loader_base = values[AT_BASE],
        .vdso = values[AT_SYSINFO_EHDR],
        .random = values[AT_RANDOM],
        .executable_name = values[AT_EXECFN],
    };
}

static bool names_file(const struct mapping *mapping)
{
    return mapping->path && mapping->path[0] != '[';
}

static bool is_of_file(const struct mapping *mapping, const char *path)
{
    return mapping->path && path && strcmp(mapping->path, path) == 0;
}

static bool contains(const struct mapping *mapping, uint64_t address)
{
    return address >= mapping->start && address < mapping->end;
}

/* Reading a mapped data file could fault it in, or hang on a dead server: look for code first. */
static bool file_may_start_image(const struct mappings *mappings, size_t first)
{
    const struct mapping *start = &mappings->items[first];
    for (size_t i = first; i < mappings->count && i - first < SEGMENT_LIMIT; i++) {
        const struct mapping *mapping = &mappings->items[i];
        bool same_file = is_of_file(mapping, start->path);
        /* Code that was moved to huge pages has lost its name, but not its place. */
        bool adjacent = i > first && mapping->start == mapping[-1].end;
        if (mapping->flags & MAPPING_EXECUTE) {
            return same_file || (adjacent && mapping->file_offset == 0);
        }
        if (names_file(mapping) && !same_file) {
            return false;
        }
    }
    return false;
}

/* If the headers were moved to huge pages too, the file's first mapping is not of its start. */
static bool copy_may_start_image(const struct mappings *mappings, size_t first)
{
    unsigned flags = mappings->items[first].flags;
    if ((flags & (MAPPING_WRITE | MAPPING_EXECUTE)) == MAPPING_WRITE) {
        return false;
    }
    for (size_t i = first + 1; i < mappings->count && i - first < SEGMENT_LIMIT; i++) {
        if (names_file(&mappings->items[i])) {
            return mappings->items[i].file_offset != 0;
        }
    }
    return false;
}

static bool may_start_image(const struct mappings *mappings, size_t first,
                            const struct auxiliary_vector *auxiliary)
{
    const struct mapping *start = &mappings->items[first];
    return (start->flags & (MAPPING_DEVICE | MAPPING_READ)) == MAPPING_READ &&
           (contains(start, auxiliary->program_headers) ||
            (names_file(start) ? file_may_start_image(mappings, first)
                               : copy_may_start_image(mappings, first)));
}

/*
 * The mapping that names an image's file. Huge pages are anonymous, or of a deleted file of their
 * own, so then it is the last segment that could still be of the image's file.
 */
static const struct mapping *find_file(const struct mappings *mappings, const struct mapping *first,
                                       const struct object_segment *segments, size_t count,
                                       uint64_t *image_offset)
{
    bool settled = names_file(first) && !(first->flags & MAPPING_DELETED);
    for (size_t i = count; !settled && i-- > 1;) {
        const struct mapping *mapping = mappings_find(mappings, segments[i].address);
        if (!mapping || !names_file(mapping) || segments[i].file_size == 0) {
            continue;
        }
        uint64_t offset = mapping->file_offset + (segments[i].address - mapping->start);
        if (offset >= segments[i].file_offset && !is_of_file(mapping, first->path)) {
            *image_offset = offset - segments[i].file_offset;
            return mapping;
        }
    }
    *image_offset = first->file_offset;
    return names_file(first) ? first : NULL;
}

/* A file that is only mapped for reading has an ELF header too, but its code is not in place. */
static bool is_loaded(const struct mappings *mappings, const struct module *module,
                      const struct object_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct mapping *mapping = mappings_find(mappings, segments[i].address);
        if (!(segments[i].flags & MAPPING_EXECUTE) || !mapping ||
            !(mapping->flags & MAPPING_EXECUTE)) {
            continue;
        }
        if (!is_of_file(mapping, module->path) ||
            mapping->file_offset + (segments[i].address - mapping->start) ==
                module->file_offset + segments[i].file_offset) {
            return true;
        }
    }
    return false;
}

/* BOLT and patchelf put the program headers in a segment of their own. Zero if they were not moved.
 */
static uint64_t find_moved_headers(struct memory *memory, const struct mappings *mappings,
                                   size_t first, const struct auxiliary_vector *auxiliary)
{
    const struct mapping *start = &mappings->items[first];
    uint64_t offset = elf_image_program_header_offset(memory, start->start);
    if (offset < start->end - start->start) {
        return 0;
    }
    offset += start->file_offset;
    for (size_t i = first + 1; i < mappings->count && i - first < SEGMENT_LIMIT; i++) {
        const struct mapping *mapping = &mappings->items[i];
        /* The loader leaves the holes between segments mapped, but inaccessible. */
        if (is_of_file(mapping, start->path) && (mapping->flags & MAPPING_READ) &&
            offset - mapping->file_offset < mapping->end - mapping->start) {
            return mapping->start + (offset - mapping->file_offset);
        }
        /* BOLT's --hugify moves that segment to anonymous memory. */
        if (!names_file(mapping) && contains(mapping, auxiliary->program_headers)) {
            return auxiliary->program_headers;
        }
    }
    return 0;
}

static unsigned role_flags(const struct module *module, const struct auxiliary_vector *auxiliary)
{
    bool main = auxiliary->entry >= module->start && auxiliary->entry < module->end;
    return (main ? MODULE_MAIN : 0U) |
           (module->start == auxiliary->loader_base ? MODULE_LOADER : 0U);
}

static bool describe_image(struct capture *capture, size_t first,
                           const struct auxiliary_vector *auxiliary, struct module *module)
{
    struct snapshot *snapshot = &capture->snapshot;
    struct memory *memory = &capture->recorder.unrecorded;
    const struct mappings *mappings = &snapshot->mappings;
    const struct mapping *start = &mappings->items[first];
    /* A JIT has many mappings that might be images. None of those is worth a page in the cache. */
    if (elf_image_program_header_offset(capture->recorder.source, start->start) == 0) {
        return false;
    }
    module->moved_headers = find_moved_headers(memory, mappings, first, auxiliary);
    if (!elf_image_describe(memory, start->start, &snapshot->arena, module)) {
        return false;
    }
    if (auxiliary->vdso && start->start == auxiliary->vdso) {
        /* Its section headers lie past its loaded segment. */
        module->end = start->end;
        module->path = "[vdso]";
        module->flags = MODULE_IN_MEMORY;
        return true;
    }
    struct object_segment segments[SEGMENT_LIMIT];
    size_t count = elf_image_segments(memory, module, segments, COUNT_OF(segments));
    const struct mapping *file = find_file(mappings, start, segments, count, &module->file_offset);
    module->flags = role_flags(module, auxiliary) |
                    (file && file->flags & MAPPING_DELETED ? MODULE_DELETED : 0);
    /* A program that has no file mapping left is still known by the name that it was run by. */
    module->path = file ? arena_string(&snapshot->arena, file->path)
                   : module->flags & MODULE_MAIN
                       ? memory_read_string(capture->recorder.source, &snapshot->arena,
                                            auxiliary->executable_name, PATH_LIMIT)
                       : NULL;
    return module->path && is_loaded(mappings, module, segments, count);
}

void modules_add_images(struct capture *capture, const struct auxiliary_vector *auxiliary)
{
    struct snapshot *snapshot = &capture->snapshot;
    capture->private_start = auxiliary->random;
    size_t known_count = snapshot->modules.count;
    uint64_t covered = 0;
    for (size_t i = 0, known = 0; i < snapshot->mappings.count; i++) {
        uint64_t start = snapshot->mappings.items[i].start;
        bool is_known = false;
        for (; known < known_count && snapshot->modules.items[known].start <= start; known++) {
            covered = max_u64(covered, snapshot->modules.items[known].end);
            is_known = snapshot->modules.items[known].start == start;
        }
        /* With 64 KiB alignment the loader has a hole, in which the kernel may put the vDSO. */
        bool vdso = auxiliary->vdso && start == auxiliary->vdso && !is_known;
        struct module module = {0};
        if ((vdso || (start >= covered && may_start_image(&snapshot->mappings, i, auxiliary))) &&
            describe_image(capture, i, auxiliary, &module)) {
            VECTOR_PUSH(&snapshot->modules, module);
            covered = max_u64(covered, module.end);
        }
    }
    VECTOR_SORT_BY_KEY(&snapshot->modules);
}

static bool is_unclaimed_file(const struct snapshot *snapshot, const struct mapping *mapping)
{
    return names_file(mapping) && !(mapping->flags & MAPPING_DEVICE) &&
           !snapshot_find_module(snapshot, mapping->start);
}

bool modules_next_unclaimed_run(const struct snapshot *snapshot, struct file_run *run)
{
    const struct mapping *items = snapshot->mappings.items;
    size_t count = snapshot->mappings.count;
    size_t first = run->end;
    while (first < count && !is_unclaimed_file(snapshot, &items[first])) {
        first++;
    }
    if (first == count) {
        return false;
    }
    *run = (struct file_run){first, first + 1, items[first].flags};
    for (size_t i = run->end; i < count && i - run->end < SEGMENT_LIMIT; i++) {
        if (snapshot_find_module(snapshot, items[i].start)) {
            break;
        }
        if (names_file(&items[i])) {
            if (!is_of_file(&items[i], items[first].path) ||
                items[i].file_offset < items[run->end - 1].file_offset) {
                break;
            }
            run->flags |= items[i].flags;
            run->end = i + 1;
        }
    }
    return true;
}

void module_set_headerless(struct module *module)
{
    /* Linkers put a macOS program at the first, and a fixed-address ELF one below the second. */
    const uint64_t macho_base = UINT64_C(1) << 32;
    const uint64_t fixed_limit = 512 * MIB;
    module->bias = module->start;
    if (module->flags & MODULE_MAIN) {
        module->bias = module->flags & MODULE_MACHO  ? module->start - macho_base
                       : module->start < fixed_limit ? 0
                                                     : module->start;
    }
    module->flags |= MODULE_NO_HEADERS;
    if (module->build_id.size == 0) {
        /* An ID that matches nothing keeps every filter from trusting the path. */
        static const uint8_t unknown[sizeof(uint64_t)];
        module->build_id = (struct bytes){unknown, sizeof(unknown)};
    }
}

bool modules_may_be_generated(const char *path, unsigned flags)
{
    return (flags & MAPPING_SHARED) || path[0] != '/' || path[1] == '/' ||
           text_starts_with(path, "/memfd:") || text_starts_with(path, "/dev/") ||
           text_starts_with(path, "/SYSV") || text_starts_with(path, "/anon_hugepage") ||
           ((flags & MAPPING_DELETED) && (flags & MAPPING_WRITE) == 0);
}

/* V8 maps a part of its own file again, near the code that it generates. */
static bool is_part_of_image(const struct snapshot *snapshot, const struct mapping *mapping)
{
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        const struct module *module = &snapshot->modules.items[i];
        if (is_of_file(mapping, module->path) && mapping->file_offset > module->file_offset &&
            mapping->file_offset - module->file_offset < module->end - module->start) {
            return true;
        }
    }
    return false;
}

void modules_add_named(struct snapshot *snapshot, const struct auxiliary_vector *auxiliary)
{
    VECTOR(struct module) found = {0};
    for (struct file_run run = {0}; modules_next_unclaimed_run(snapshot, &run);) {
        const struct mapping *first = &snapshot->mappings.items[run.first];
        struct module module = {.start = first->start,
                                .end = snapshot->mappings.items[run.end - 1].end};
        module.flags = role_flags(&module, auxiliary);
        if ((run.flags & MAPPING_EXECUTE) && !is_part_of_image(snapshot, first) &&
            ((module.flags & MODULE_MAIN) || !modules_may_be_generated(first->path, run.flags))) {
            module.path = arena_string(&snapshot->arena, first->path);
            module.flags |= run.flags & MAPPING_DELETED ? MODULE_DELETED : 0;
            module_set_headerless(&module);
            module.bias -= module.bias ? first->file_offset : 0;
            VECTOR_PUSH(&found, module);
        }
    }
    for (size_t i = 0; i < found.count; i++) {
        VECTOR_PUSH(&snapshot->modules, found.items[i]);
    }
    VECTOR_DEINIT(&found);
    VECTOR_SORT_BY_KEY(&snapshot->modules);
}

void modules_from_mappings(struct capture *capture, const struct auxiliary_vector *auxiliary)
{
    modules_add_images(capture, auxiliary);
    modules_add_named(&capture->snapshot, auxiliary);
}
