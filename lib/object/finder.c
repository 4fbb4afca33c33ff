/* The finder's state, and the searches for modules and companion files. */
#include "object/finder_search.h"

#include "base/file.h"
#include "base/text.h"
#include "object/fingerprint.h"

enum {
    IN_MEMORY_SIZE_LIMIT = 16 * MIB,
    SHORTENED_ID_SIZE = 16, /* all that some minidumps keep of a build ID */
};

struct finder *finder_new(const struct finder_options *options, struct notices *notices)
{
    struct finder *finder = allocate_zeroed(1, sizeof(*finder));
    finder->options = options;
    finder->notices = notices;
    return finder;
}

void finder_free(struct finder *finder)
{
    if (!finder) {
        return;
    }
    for (size_t i = 0; i < finder->objects.count; i++) {
        object_close(finder->objects.items[i]);
    }
    for (size_t i = 0; i < finder->companions.count; i++) {
        file_unmap(&finder->companions.items[i]);
    }
    VECTOR_DEINIT(&finder->objects);
    VECTOR_DEINIT(&finder->companions);
    VECTOR_DEINIT(&finder->entries);
    interner_deinit(&finder->keys);
    interner_deinit(&finder->companion_keys);
    arena_deinit(&finder->arena);
    free(finder);
}

static struct bytes identity(const struct module *module)
{
    return module->build_id.size > 0 ? module->build_id : module->fingerprint;
}

/* Its headers were not to be had, so nothing could show a file to be the right one. */
static bool is_unidentifiable(const struct module *module)
{
    return (module->flags & MODULE_NO_HEADERS) && bytes_are_zero(module->build_id);
}

char *finder_describe_id(struct arena *arena, const struct module *module)
{
    if (identity(module).size == 0 || is_unidentifiable(module)) {
        return arena_string(arena, "no build ID");
    }
    const char *kind = module->build_id.size == 0     ? "fingerprint"
                       : module->flags & MODULE_MACHO ? "UUID"
                                                      : "build ID";
    return arena_printf(arena, "%s %s", kind, arena_hex(arena, identity(module)));
}

char *finder_tree_path(struct arena *arena, const struct module *module, const char *suffix)
{
    if (identity(module).size == 0) {
        return NULL;
    }
    const char *id = arena_hex(arena, identity(module));
    return arena_printf(arena, "%s/%.2s/%s%s",
                        module->build_id.size > 0 ? ".build-id" : ".fingerprint", id, id + 2,
                        suffix);
}

char *finder_companion_path(struct arena *arena, const char *path, const char *id)
{
    int digits = (int)strspn(id, "0123456789abcdefABCDEF-");
    return arena_printf(arena, ".companion/%.*s-%s", digits, id, text_base_name(path));
}

struct finder_entry *finder_entry_of(struct finder *finder, const struct snapshot *snapshot,
                                     const struct module *module)
{
    CLEANUP(buffer_deinit) struct buffer key = {0};
    buffer_append(&key, module->path, strlen(module->path) + 1);
    buffer_append(&key, identity(module).data, identity(module).size);
    if (identity(module).size == 0) {
        buffer_append(&key, &snapshot->pid, sizeof(snapshot->pid));
        buffer_append(&key, &module->file_offset, sizeof(module->file_offset));
    }
    uint32_t number = interner_add(&finder->keys, buffer_bytes(&key));
    if (number == finder->entries.count) {
        VECTOR_PUSH(&finder->entries, ARENA_NEW(&finder->arena, struct finder_entry, 1));
    }
    struct finder_entry *entry = finder->entries.items[number];
    if (entry->pid != snapshot->pid && !entry->module && !entry->debug) {
        *entry = (struct finder_entry){.pid = snapshot->pid};
    }
    return entry;
}

bool build_id_matches(struct bytes wanted, const struct object *object)
{
    struct bytes actual = object->build_id;
    actual.size =
        wanted.size == SHORTENED_ID_SIZE ? min_u64(actual.size, wanted.size) : actual.size;
    return bytes_equal(wanted, actual);
}

static bool has_fingerprint(const struct search *search, const struct module *module,
                            struct object *object)
{
    /* It was taken from this very file a moment ago. */
    if (search->process && object->stamp != 0 &&
        object->stamp == fingerprint_mapped_stamp(search->snapshot, module)) {
        return fingerprint_starts_alike(module->fingerprint, object);
    }
    return fingerprint_matches(module->fingerprint, object);
}

static const char *refuse_module(struct search *search, struct object *object)
{
    const struct module *module = search->wanted;
    if (module->build_id.size > 0 && !build_id_matches(module->build_id, object)) {
        return ANOTHER_BUILD;
    }
    if (module->build_id.size == 0 && module->fingerprint.size > 0 &&
        !has_fingerprint(search, module, object)) {
        return ANOTHER_BUILD;
    }
    bool only_debug_information =
        object_has_dwarf(object) && !object->format->has_section(object, ".text");
    return only_debug_information ? "it holds no code" : NULL;
}

/* These links lead to the very file that is mapped, even if it has been deleted or replaced. */
static void try_process_links(struct search *search, const struct module *module)
{
    const struct mappings *mappings = &search->snapshot->mappings;
    if (module->flags & MODULE_MAIN) {
        search_try(search, "%s/exe", search->process);
    }
    size_t below = count_at_or_below(mappings->items, mappings->count, sizeof(struct mapping),
                                     module->end - 1);
    while (below > 0 && !(mappings->items[below - 1].flags & MAPPING_EXECUTE)) {
        below--;
    }
    if (below > 0 && mappings->items[below - 1].start >= module->start) {
        const struct mapping *mapping = &mappings->items[below - 1];
        search_try(search, "%s/map_files/%" PRIx64 "-%" PRIx64, search->process, mapping->start,
                   mapping->end);
    }
}

/* perf record keeps a copy of each file that has samples. */
static void try_perf_cache(struct search *search, const struct module *module)
{
    const char *home = getenv("HOME");
    if (home && text_equal(search->snapshot->source, SOURCE_PERF)) {
        search_try(search, "%s/.debug/%s", home, finder_tree_path(&search->arena, module, "/elf"));
    }
}

static void search_module(struct search *search, const struct module *module)
{
    const char *executable = search->finder->options->executable;
    bool verifiable = identity(module).size > 0;
    if (executable && ((module->flags & MODULE_MAIN) || module->build_id.size > 0)) {
        search_try(search, "%s", executable);
        search->mismatch = module->flags & MODULE_MAIN ? search->mismatch : NULL;
    }
    if (verifiable || !(module->flags & MODULE_DELETED)) {
        search_try_in_roots(search, module->path);
    }
    if (search->process) {
        try_process_links(search, module);
    }
    if (verifiable) {
        search_try_in_debug_directories(search, finder_tree_path(&search->arena, module, ""));
        search_try_in_debug_directories(search, module->path);
        search_try_in_debug_directories(search, text_base_name(module->path));
        try_perf_cache(search, module);
        search_try_debuginfod(search, module->build_id, "executable");
    }
}

static struct object *open_from_memory(struct finder *finder, const struct snapshot *snapshot,
                                       const struct module *module)
{
    uint64_t size = module->end - module->start;
    if (!snapshot->memory || size > IN_MEMORY_SIZE_LIMIT) {
        return NULL;
    }
    /* The section headers lie past the last segment, in the same page. */
    size = align_up(size, MEMORY_PAGE_SIZE);
    uint8_t *image = arena_allocate(&finder->arena, size);
    struct bytes contents = {image,
                             memory_read_prefix(snapshot->memory, module->start, image, size)};
    struct error error;
    return object_open_bytes(contents, module->path, snapshot->arch, &error);
}

struct object *finder_open_module(struct finder *finder, const struct snapshot *snapshot,
                                  const struct module *module)
{
    struct finder_entry *entry = finder_entry_of(finder, snapshot, module);
    if (entry->sought_module) {
        return entry->module;
    }
    CLEANUP(search_deinit) struct search search;
    search_init(&search, finder, snapshot);
    search.refuse = refuse_module;
    search.wanted = module;
    search.image_offset = module->file_offset;
    if (module->flags & MODULE_IN_MEMORY) {
        search.found = open_from_memory(finder, snapshot, module);
    } else if (!is_unidentifiable(module)) {
        search_module(&search, module);
    }
    if (!search.found && search.mismatch) {
        search_report_mismatch(&search, finder_describe_id(&search.arena, module));
    }
    entry->sought_module = true;
    entry->module = search_keep(&search);
    return entry->module;
}

struct object *finder_open_named(struct finder *finder, const struct snapshot *snapshot,
                                 const struct module *module, struct error *error)
{
    struct finder_entry *entry = finder_entry_of(finder, snapshot, module);
    entry->sought_module = true;
    entry->module = object_open(module->path, snapshot->arch, error);
    VECTOR_PUSH(&finder->objects, entry->module);
    return entry->module;
}

static struct bytes search_companion(struct search *search, const char *path, const char *id,
                                     companion_matcher *matches)
{
    struct arena *arena = &search->arena;
    VECTOR(const char *) candidates = {0};
    for (size_t i = 0; i < search->root_count; i++) {
        VECTOR_PUSH(&candidates, arena_printf(arena, "%s%s", search->roots[i], path));
    }
    for (size_t i = 0; i < search->debug_directories.count; i++) {
        const char *names[] = {finder_companion_path(arena, path, id), path, text_base_name(path)};
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            VECTOR_PUSH(&candidates,
                        arena_printf(arena, "%s/%s", search->debug_directories.items[i], names[j]));
        }
    }
    struct bytes found = {0};
    for (size_t i = 0; i < candidates.count && !found.data; i++) {
        struct bytes contents;
        const char *outcome = "not there";
        if (file_map(candidates.items[i], &contents)) {
            if (matches(contents, id)) {
                found = contents;
            } else {
                file_unmap(&contents);
                search->mismatch = search->mismatch ? search->mismatch : candidates.items[i];
            }
            outcome = found.data ? "found" : ANOTHER_BUILD;
        }
        if (search->finder->options->verbose) {
            notices_add(search->finder->notices, "looked at %s: %s", candidates.items[i], outcome);
        }
    }
    VECTOR_DEINIT(&candidates);
    return found;
}

struct bytes finder_open_companion(struct finder *finder, const struct snapshot *snapshot,
                                   const char *path, const char *id, companion_matcher *matches)
{
    CLEANUP(search_deinit) struct search search;
    search_init(&search, finder, snapshot);
    struct bytes key = bytes_of_string(arena_printf(&search.arena, "%s %s", id, path));
    uint32_t number = 0;
    if (interner_find(&finder->companion_keys, key, &number)) {
        return finder->companions.items[number];
    }
    struct bytes contents = search_companion(&search, path, id, matches);
    if (contents.data) {
        interner_add(&finder->companion_keys, key);
        VECTOR_PUSH(&finder->companions, contents);
    } else if (search.mismatch) {
        search_report_mismatch(&search, arena_printf(&search.arena, "ID %s", id));
    }
    return contents;
}
