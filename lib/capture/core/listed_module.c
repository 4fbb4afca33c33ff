#include "capture/core/listed_module.h"

#include "capture/modules.h"
#include "target/elf_image.h"
#include "target/macho_image.h"

static bool describe(struct core *core, struct memory *memory, const struct module *listed,
                     struct module *module)
{
    return (listed->flags & MODULE_MACHO ? macho_image_describe : elf_image_describe)(
        memory, listed->start, &core->snapshot->arena, module);
}

static bool describe_from_file(struct core *core, const struct module *listed,
                               struct module *module)
{
    /* With no ID to check it by, any file could pass for this one. */
    const struct object *object =
        listed->build_id.size > 0 ? finder_open_module(core->run->finder, core->snapshot, listed)
                                  : NULL;
    if (!object || object->segments.count == 0) {
        return false;
    }
    struct loaded_file file = loaded_file_of(object, listed->start - loaded_file_base(object));
    module->moved_headers = loaded_file_moved_headers(&file);
    return describe(core, &file.memory, listed, module);
}

void listed_module_add(struct core *core, const struct module *listed)
{
    struct module module = {0};
    if (core->snapshot->modules.count >= CORE_MODULE_LIMIT) {
        return;
    }
    if (describe(core, &core->stored, listed, &module) ||
        describe_from_file(core, listed, &module)) {
        module.path = *listed->path ? listed->path : module.path;
        /* A Mach-O header says for itself whether it is the program. */
        module.flags |= listed->flags & MODULE_MACHO ? 0 : listed->flags;
    } else {
        module = *listed;
        module_set_headerless(&module);
    }
    if (module.end > module.start) {
        VECTOR_PUSH(&core->snapshot->modules, module);
    }
}

void listed_module_map_code(struct core *core)
{
    struct snapshot *snapshot = core->snapshot;
    core_index(core);
    size_t listed_count = snapshot->mappings.count;
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        const struct module *module = &snapshot->modules.items[i];
        struct mappings listed = {snapshot->mappings.items, listed_count, listed_count};
        if (!mappings_find(&listed, module->start) || !mappings_find(&listed, module->end - 1)) {
            VECTOR_PUSH(&snapshot->mappings, (struct mapping){
                                                 .start = module->start,
                                                 .end = module->end,
                                                 .path = module->path,
                                                 .flags = MAPPING_READ | MAPPING_EXECUTE,
                                             });
        }
    }
    core_index(core);
}
