/*
 * A truncated core, or one from qemu, lacks a module's first page and so its build ID. The file at
 * the module's path is then checked against everything that the core does hold.
 */
#include "capture/core/elf_core.h"

#include "target/elf_image.h"

#include <elf.h>

enum { DYNAMIC_ENTRY_LIMIT = 4096 };

/* Each segment must lie in a mapping of its kind, and at its offset where NT_FILE gives one. */
static bool layout_agrees(const struct core *core, const struct loaded_file *file)
{
    const struct mappings *mappings = &core->snapshot->mappings;
    for (size_t i = 0; i < file->object->segments.count; i++) {
        const struct object_segment *segment = &file->object->segments.items[i];
        uint64_t edges[] = {0, segment->file_size - 1};
        for (size_t j = 0; segment->file_size > 0 && j < COUNT_OF(edges); j++) {
            uint64_t address = file->bias + segment->address + edges[j];
            const struct mapping *mapping = mappings_find(mappings, address);
            if (!mapping || (segment->flags & ~mapping->flags & MAPPING_EXECUTE)) {
                return false;
            }
            if (mapping->path && mapping->file_offset + (address - mapping->start) !=
                                     segment->file_offset + edges[j]) {
                return false;
            }
        }
    }
    return true;
}

/* A data segment's first page begins with the file's preceding bytes, which nothing ever writes. */
static bool slack_agrees(struct core *core, struct loaded_file *file)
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
    return bias % MEMORY_PAGE_SIZE == 0 &&
           elf_image_describe(&file.memory, bias + base, &core->snapshot->arena, module) &&
           (!wanted->entry || wanted->entry == bias + object->entry) &&
           (!wanted->dynamic || wanted->dynamic == module->dynamic) && layout_agrees(core, &file) &&
           slack_agrees(core, &file) && dynamic_agrees(core, &file, module->dynamic);
}

const struct backing *headerless_attach(struct core *core, const struct headerless *wanted)
{
    struct module module = {.path = wanted->path, .flags = wanted->flags};
    const struct object *object = finder_open_module(core->run->finder, core->snapshot, &module);
    if (!object) {
        return NULL;
    }
    if (!describe(core, wanted, object, &module)) {
        notices_add(&core->run->notices, "not using %s: it is not the file that the process loaded",
                    object->path);
        return NULL;
    }
    module.path = wanted->path;
    module.flags = wanted->flags;
    core_add_backing(core, &module, object);
    notices_add(&core->run->notices,
                "%s lacks build IDs: files were matched by their layout and contents instead",
                core->file.name);
    return core_find_backing(core, module.start);
}
