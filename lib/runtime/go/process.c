#include "runtime/go/process.h"

#include "base/text.h"
#include "runtime/go/threads.h"
#include "target/elf_image.h"

enum {
    /* The smallest Go program has more variables than this, and few other modules do. */
    LEAST_WRITABLE_SIZE = 64 * KIB,
    /* A 64-bit runtime reserves 512 MiB for its page allocator, and uses a part in the middle. */
    LEAST_RESERVE_SIZE = 128 * MIB,
    SEGMENT_LIMIT = 64,
    SEARCH_LIMIT = 64,
};

/* Before 1.14 there is no such reserve. */
#define EARLY_HEAP_START UINT64_C(0xc000000000)

/* These two spare other processes every read. */

static bool lacks_reserve(const struct snapshot *snapshot)
{
    /* A core may leave it out, and sampling may start before the runtime does. */
    if (snapshot->arch->encoding.word_size != sizeof(uint64_t) || snapshot->period != 0 ||
        !text_equal(snapshot->source, "live")) {
        return false;
    }
    for (size_t i = 0; i < snapshot->mappings.count; i++) {
        const struct mapping *mapping = &snapshot->mappings.items[i];
        bool is_reserve =
            mapping->end - mapping->start >= LEAST_RESERVE_SIZE && !(mapping->flags & MAPPING_READ);
        if (is_reserve || mapping->start == EARLY_HEAP_START) {
            return false;
        }
    }
    return true;
}

static uint64_t writable_size(const struct mappings *mappings, const struct module *module)
{
    uint64_t size = 0;
    for (size_t i = count_at_or_below(mappings->items, mappings->count, sizeof(struct mapping),
                                      module->start);
         i < mappings->count && mappings->items[i].start < module->end; i++) {
        const struct mapping *mapping = &mappings->items[i];
        size += mapping->flags & MAPPING_WRITE ? min_u64(mapping->end, module->end) - mapping->start
                                               : 0;
    }
    return size;
}

static struct extent data_of(struct target *target, const struct module *module)
{
    struct object_segment segments[SEGMENT_LIMIT];
    struct extent data = go_data_segment(
        segments, elf_image_segments(target->unrecorded, module, segments, SEGMENT_LIMIT));
    /* Its start may have been made read-only, after relocation. */
    const struct mappings *mappings = &target->snapshot->mappings;
    for (const struct mapping *mapping; (mapping = mappings_find(mappings, data.address)) &&
                                        !(mapping->flags & MAPPING_WRITE) &&
                                        mapping->end - data.address < data.size;) {
        data = (struct extent){mapping->end, data.size - (mapping->end - data.address)};
    }
    return data;
}

static void find_release(struct target *target, const struct module *module, UNUSED void *context,
                         struct buffer *value)
{
    unsigned release = go_find_release(target->source, data_of(target, module));
    if (release) {
        fact_append_u64(value, release);
    }
}

static unsigned release_of(struct target *target, const struct module *module)
{
    if (target_is_capturing(target) &&
        ((module->flags & (MODULE_MACHO | MODULE_NO_HEADERS)) ||
         writable_size(&target->snapshot->mappings, module) < LEAST_WRITABLE_SIZE)) {
        return 0;
    }
    struct cursor value = cursor_over(target_fact(target, module, "go.release", find_release, NULL),
                                      LITTLE_ENDIAN_64);
    return (unsigned)cursor_u64(&value);
}

struct go_process *go_process_open(struct target *target)
{
    const struct snapshot *snapshot = target->snapshot;
    if (target_is_capturing(target) && lacks_reserve(snapshot)) {
        return NULL;
    }
    struct go_process *go = NULL;
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        const struct module *module = &snapshot->modules.items[i];
        unsigned release = release_of(target, module);
        if (release == GO_UNKNOWN_RELEASE) {
            notices_add(target->notices,
                        "cannot list goroutines in %s: its Go is unknown, or older than 1.%d",
                        module->path, GO_OLDEST_RELEASE);
        } else if (release) {
            go = go ? go : allocate_zeroed(1, sizeof(*go));
            VECTOR_PUSH(&go->modules, (struct go_module){module, {.release = release}, false});
        }
    }
    if (go) {
        go->target = target;
        go_reads_init(&go->reads, target);
        go->release = go->modules.items[0].tables.release;
        error_set(&go->problem, "its tables were not found");
        go_process_update(go);
    }
    return go;
}

void go_process_close(struct go_process *go)
{
    go_reads_deinit(&go->reads);
    VECTOR_DEINIT(&go->modules);
    VECTOR_DEINIT(&go->thread_lists);
    map_deinit(&go->sites);
    map_deinit(&go->threads);
    map_deinit(&go->mounted);
    arena_deinit(&go->arena);
    free(go);
}

static void find_code(struct target *target, UNUSED const struct module *none, void *context,
                      struct buffer *value)
{
    struct go_module *module = context;
    struct go_tables tables;
    if (go_tables_find(&tables, target->unrecorded, data_of(target, module->module),
                       module->tables.release)) {
        module->tables = tables;
        fact_append_u64(value, tables.first_pc);
        fact_append_u64(value, tables.end_pc);
    }
}

static void find_layout(struct target *target, UNUSED const struct module *none, void *module,
                        struct buffer *value)
{
    go_list_fields(&((const struct go_module *)module)->tables, target->unrecorded, value);
}

static void update_module(struct go_process *go, struct go_module *module)
{
    struct target *target = go->target;
    struct cursor code = cursor_over(
        target_changing_fact_at(target, "go.code", module->module->start, find_code, module),
        LITTLE_ENDIAN_64);
    module->tables.first_pc = cursor_u64(&code);
    module->tables.end_pc = cursor_u64(&code);
    module->is_found = !code.failed;
    if (module->is_found && module == go->modules.items) {
        go->has_layout = go_layout_init(
            &go->layout, target_fact(target, NULL, "go.layout", find_layout, module), &go->problem);
    }
}

void go_process_update(struct go_process *go)
{
    bool is_capturing = target_is_capturing(go->target);
    if (is_capturing && go->searches++ >= SEARCH_LIMIT) {
        return;
    }
    bool is_whole = true;
    for (size_t i = 0; i < go->modules.count; i++) {
        if (!go->modules.items[i].is_found) {
            update_module(go, &go->modules.items[i]);
        }
        is_whole &= go->modules.items[i].is_found;
    }
    if (is_capturing && go->has_layout && !go->runtime) {
        go_find_thread_lists(go);
    }
    go->searches = is_whole && go->runtime ? SEARCH_LIMIT : go->searches;
}

const struct go_module *go_module_of(const struct go_process *go, uint64_t pc)
{
    for (size_t i = 0; i < go->modules.count; i++) {
        if (go_tables_cover(&go->modules.items[i].tables, pc)) {
            return &go->modules.items[i];
        }
    }
    return NULL;
}

const char *go_process_type_name(const struct go_process *go, struct memory *memory, uint64_t type,
                                 struct arena *arena)
{
    const char *name = NULL;
    for (size_t i = 0; i < go->modules.count && !name; i++) {
        name = go_type_name(&go->modules.items[i].tables, memory, type, arena);
    }
    return name;
}
