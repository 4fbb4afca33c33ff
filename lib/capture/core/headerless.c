/*
 * A core may lack a module's headers, and so its build ID: it is cut short or filtered, qemu wrote
 * it, or BOLT moved them. The file at the module's path is then checked against all that it holds.
 */
#include "capture/core/elf_core.h"

#include "object/elf_format.h"
#include "target/elf_image.h"

enum { DYNAMIC_ENTRY_LIMIT = 4096 };

static bool mapping_agrees(const struct mapping *mapping, const struct module *module,
                           const struct object_segment *segment)
{
    /* The loader may make the start of a writable segment read-only. */
    if (!(segment->flags & MAPPING_WRITE) && (segment->flags & ~mapping->flags & MAPPING_EXECUTE)) {
        return false;
    }
    /* Huge pages are anonymous, or of a deleted file. */
    if (!mapping->path || strcmp(mapping->path, module->path) != 0) {
        return !mapping->path || (mapping->flags & MAPPING_DELETED);
    }
    return mapping->file_offset + (module->bias + segment->address - mapping->start) ==
           module->file_offset + segment->file_offset;
}

/*
 * Each segment must lie in a mapping of its kind, and at its offset where NT_FILE gives one. Some
 * writers list no segment for memory that they leave out: then all of it must be absent.
 */
static bool layout_agrees(const struct core *core, const struct object *object,
                          const struct module *module)
{
    const struct mappings *mappings = &core->snapshot->mappings;
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct object_segment *segment = &object->segments.items[i];
        uint64_t start = module->bias + segment->address;
        const struct mapping *first = mappings_find(mappings, start);
        const struct mapping *last = mappings_find(mappings, start + segment->file_size - 1);
        if (segment->file_size == 0 || (!first && !last && !core->lists_files)) {
            continue;
        }
        if (!first || !last || !mapping_agrees(first, module, segment) ||
            !mapping_agrees(last, module, segment)) {
            return false;
        }
    }
    return true;
}

/* The first page is there if only the program headers are missing, and usually has the build ID. */
static bool first_page_agrees(struct core *core, struct loaded_file *file, uint64_t start)
{
    const struct object_segment *segment = &file->object->segments.items[0];
    uint8_t stored[MEMORY_PAGE_SIZE];
    /* Stripping changes the ELF header. */
    size_t size = min_u64(segment->file_size, sizeof(stored)) - ELF_HEADER_SIZE_LIMIT;
    start += ELF_HEADER_SIZE_LIMIT;
    return segment->file_size <= ELF_HEADER_SIZE_LIMIT || (segment->flags & MAPPING_WRITE) ||
           !memory_read(&core->stored, start, stored, size) ||
           memory_equals(&file->memory, start, stored, size);
}

/* A data segment's first page starts with earlier bytes of the file, which are never written. */
static bool page_starts_agree(struct core *core, struct loaded_file *file)
{
    for (size_t i = 0; i < file->object->segments.count; i++) {
        const struct object_segment *segment = &file->object->segments.items[i];
        uint8_t stored[MEMORY_PAGE_SIZE];
        uint8_t original[MEMORY_PAGE_SIZE];
        size_t slack = segment->address % MEMORY_PAGE_SIZE;
        uint64_t page = file->bias + segment->address - slack;
        if ((segment->flags & MAPPING_WRITE) && memory_read(&core->stored, page, stored, slack) &&
            memory_read(&file->memory, page, original, slack) &&
            memcmp(stored, original, slack) != 0) {
            return false;
        }
    }
    return true;
}

/* The loader relocates some values of the dynamic section, and fills in DT_DEBUG. */
static bool dynamic_agrees(struct core *core, struct loaded_file *file, uint64_t dynamic)
{
    struct probe stored = {.memory = &core->stored};
    struct probe original = {.memory = &file->memory};
    uint64_t word = core->stored.encoding.word_size;
    for (uint64_t i = 0; dynamic != 0 && i < DYNAMIC_ENTRY_LIMIT; i++, dynamic += 2 * word) {
        uint64_t tag = probe_word(&original, dynamic);
        bool same_tag = probe_word(&stored, dynamic) == tag;
        uint64_t change =
            probe_word(&stored, dynamic + word) - probe_word(&original, dynamic + word);
        if (stored.failed || original.failed || (same_tag && tag == DT_NULL)) {
            break;
        }
        if (!same_tag || (tag != DT_DEBUG && change != 0 && change != file->bias)) {
            return false;
        }
    }
    return true;
}

static bool describe(struct core *core, const struct headerless *wanted,
                     const struct object *object, struct module *module)
{
    if (object->segments.count == 0) {
        return false;
    }
    uint64_t base = loaded_file_base(object);
    uint64_t bias = wanted->start   ? wanted->start - base
                    : wanted->entry ? wanted->entry - object->entry
                                    : wanted->bias;
    struct loaded_file file = loaded_file_of(object, bias);
    module->moved_headers = loaded_file_moved_headers(&file);
    return bias % MEMORY_PAGE_SIZE == 0 &&
           elf_image_describe(&file.memory, bias + base, &core->snapshot->arena, module) &&
           (!wanted->entry || wanted->entry == bias + object->entry) &&
           (!wanted->dynamic || wanted->dynamic == module->dynamic) &&
           layout_agrees(core, object, module) && first_page_agrees(core, &file, module->start) &&
           page_starts_agree(core, &file) && dynamic_agrees(core, &file, module->dynamic);
}

const struct backing *headerless_attach(struct core *core, const struct headerless *wanted)
{
    struct module module = {
        .path = wanted->path, .file_offset = wanted->file_offset, .flags = wanted->flags};
    const struct object *object = finder_open_module(core->run->finder, core->snapshot, &module);
    if (!object) {
        return NULL;
    }
    if (!describe(core, wanted, object, &module)) {
        /* A mapping at a later offset may be any part of the file, so a mismatch is no surprise. */
        if (wanted->file_offset == 0) {
            notices_add(&core->run->notices,
                        "not using %s: it is not the file that the process loaded", object->path);
        }
        return NULL;
    }
    core_add_backing(core, &module, object);
    if (!core_find_range(core, module.start)) {
        notices_add(&core->run->notices,
                    "%s lacks build IDs: files were matched by their layout and contents instead",
                    core->file.name);
    }
    return core_find_backing(core, module.start);
}
