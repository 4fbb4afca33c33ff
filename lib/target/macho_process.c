#include "target/macho_process.h"

#include "base/text.h"
#include "target/macho_image.h"

enum { IMAGE_LIMIT = 64 * 1024, PATH_LIMIT = 4096, ARGUMENTS_LIMIT = MIB + 64 * KIB };
enum { SEARCHED_STACK_LIMIT = 1024 }; /* the main thread is usually the first */

/* Offsets in dyld_all_image_infos, and in its array of dyld_image_info. */
enum { LIST_COUNT = 4, LIST_ARRAY = 8, LIST_DYLD_ADDRESS = 32 };
enum { IMAGE_ADDRESS = 0, IMAGE_PATH = 8, IMAGE_SIZE = 24 };

static const char path_key[] = "executable_path=";

void macho_process_add_image(struct snapshot *snapshot, struct memory *memory, uint64_t address,
                             const char *path)
{
    struct module module;
    if (snapshot->modules.count >= IMAGE_LIMIT ||
        !macho_image_describe(memory, address, &snapshot->arena, &module)) {
        return;
    }
    module.path = path && *path ? path : module.path;
    VECTOR_PUSH(&snapshot->modules, module);
}

void macho_process_add_listed_images(struct snapshot *snapshot, struct memory *memory,
                                     uint64_t list)
{
    struct probe probe = {.memory = memory};
    uint64_t count = min_u64(probe_u32(&probe, list + LIST_COUNT), IMAGE_LIMIT);
    uint64_t image = probe_word(&probe, list + LIST_ARRAY);
    macho_process_add_image(snapshot, memory, probe_word(&probe, list + LIST_DYLD_ADDRESS), NULL);
    /* dyld clears the array's address while it changes the array. */
    for (uint64_t i = 0; i < count && image != 0 && !probe.failed; i++, image += IMAGE_SIZE) {
        const char *path = memory_read_string(memory, &snapshot->arena,
                                              probe_word(&probe, image + IMAGE_PATH), PATH_LIMIT);
        macho_process_add_image(snapshot, memory, probe_word(&probe, image + IMAGE_ADDRESS), path);
    }
}

static uint64_t find_arguments_above(struct snapshot *snapshot, struct memory *memory, uint64_t sp,
                                     const char **path)
{
    const struct mapping *stack = mappings_find(&snapshot->mappings, sp);
    if (!stack) {
        return 0;
    }
    uint64_t size = min_u64(stack->end - sp, ARGUMENTS_LIMIT);
    uint64_t start = stack->end - size;
    AUTO_FREE uint8_t *top = allocate_zeroed(size + 1, 1);
    size = memory_read_prefix(memory, start, top, size);
    const uint8_t *key = memmem(top, size, path_key, strlen(path_key));
    if (!key) {
        return 0;
    }
    *path = arena_string(&snapshot->arena, (const char *)key + strlen(path_key));
    return start + (uint64_t)(key - top);
}

uint64_t macho_process_find_arguments(struct snapshot *snapshot, struct memory *memory,
                                      const char **path)
{
    *path = NULL;
    uint64_t start = 0;
    for (size_t i = 0; start == 0 && i < min_u64(snapshot->threads.count, SEARCHED_STACK_LIMIT);
         i++) {
        uint64_t sp = registers_get(&snapshot->threads.items[i].registers, snapshot->arch->sp);
        start = find_arguments_above(snapshot, memory, sp, path);
    }
    return start;
}

void macho_process_finish(struct snapshot *snapshot, const char *path)
{
    VECTOR_SORT_BY_KEY(&snapshot->modules);
    struct module *modules = snapshot->modules.items;
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        if (kept == 0 || modules[i].start >= modules[kept - 1].end) {
            modules[kept++] = modules[i];
        } else if (modules[i].start == modules[kept - 1].start && !modules[kept - 1].path) {
            modules[kept - 1].path = modules[i].path;
        }
    }
    snapshot->modules.count = kept;
    for (size_t i = 0; i < kept; i++) {
        bool is_main = modules[i].flags & MODULE_MAIN;
        if (!modules[i].path) {
            modules[i].path = is_main && path ? path : "[unnamed]";
        }
        if (is_main && !snapshot->command) {
            snapshot->command = text_base_name(modules[i].path);
        }
    }
}
