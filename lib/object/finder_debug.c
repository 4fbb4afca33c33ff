/* The searches for separate debug files, dSYM bundles, dwz supplements and split DWARF. */
#include "object/finder_search.h"

#include "base/text.h"
#include "object/fingerprint.h"
#include "object/inflate.h"
#include "object/macho.h"

#include <glob.h>

enum { DEBUG_LINK_ALIGNMENT = 4, SUPPLEMENT_VERSION = 5 };

struct wanted_debug {
    struct module module; /* with the file's build ID, where the snapshot has none */
    const char *link;
    uint32_t link_checksum;
    bool needs_dwarf;
};

static bool is_same_build(const struct wanted_debug *wanted, struct object *object)
{
    uint32_t checksum = 0;
    if (wanted->module.build_id.size > 0) {
        return build_id_matches(wanted->module.build_id, object);
    }
    return (wanted->module.fingerprint.size > 0 &&
            fingerprint_matches(wanted->module.fingerprint, object)) ||
           (wanted->link && checksum_crc32(object->contents, &checksum) &&
            checksum == wanted->link_checksum);
}

static const char *refuse_debug(struct search *search, struct object *object)
{
    const struct wanted_debug *wanted = search->wanted;
    if (!object_has_dwarf(object) && !object->format->has_section(object, ".symtab")) {
        return NO_DEBUG_INFORMATION;
    }
    if (!is_same_build(wanted, object)) {
        return ANOTHER_BUILD;
    }
    search->passed_over_symbols |= !object_has_dwarf(object);
    return wanted->needs_dwarf && !object_has_dwarf(object) ? NO_DEBUG_INFORMATION : NULL;
}

static struct cursor section_cursor(struct object *object, const char *name)
{
    struct object_section section = {0};
    bool present = object->format->section(object, name, &section);
    struct cursor cursor = cursor_over(section.contents, object->encoding);
    cursor.failed = !present;
    return cursor;
}

static void read_debug_link(struct object *object, struct wanted_debug *wanted)
{
    struct cursor cursor = section_cursor(object, ".gnu_debuglink");
    const char *name = cursor_string(&cursor);
    cursor_seek(&cursor, align_up(cursor.offset, DEBUG_LINK_ALIGNMENT));
    wanted->link_checksum = cursor_u32(&cursor);
    wanted->link = cursor.failed ? NULL : name;
}

/* The path with its symbolic links followed, for what is named relative to the real file. */
static const char *real_path(struct search *search, const char *path)
{
    AUTO_FREE char *real = text_starts_with(path, "/proc/") ? NULL : realpath(path, NULL);
    return real ? arena_string(&search->arena, real) : path;
}

static void try_debug_link(struct search *search, const char *path, const char *link)
{
    struct arena *arena = &search->arena;
    const char *directory = search_directory_of(search, path);
    const char *beside = arena_printf(arena, "%s/%s", directory, link);
    search_try_in_roots(search, beside);
    search_try_in_roots(search, arena_printf(arena, "%s/.debug/%s", directory, link));
    search_try_in_debug_directories(search, beside);
    search_try_in_debug_directories(search, link);
}

/* A bundle may be named anything, so every one in the directory is tried. */
static void try_bundles(struct search *search, const char *directory)
{
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    for (const char *next = directory; *next; next++) {
        if (strchr("*?[\\", *next)) {
            buffer_append_char(&pattern, '\\');
        }
        buffer_append_char(&pattern, *next);
    }
    buffer_append_string(&pattern, text_ends_with(directory, ".dSYM") ? "" : "/*.dSYM");
    buffer_append_string(&pattern, "/Contents/Resources/DWARF/*");
    glob_t files;
    if (!search->found && glob(buffer_string(&pattern), 0, NULL, &files) == 0) {
        for (size_t i = 0; i < files.gl_pathc; i++) {
            search_try(search, "%s", files.gl_pathv[i]);
        }
        globfree(&files);
    }
}

static void search_debug(struct search *search, const struct wanted_debug *wanted,
                         struct object *loaded)
{
    struct arena *arena = &search->arena;
    const struct module *module = &wanted->module;
    const char *path = module->path;
    search_try_in_debug_directories(search, finder_tree_path(arena, module, ".debug"));
    if (search->found) {
        return;
    }
    /* The kernel gives a live process's paths with no links in them. */
    bool is_real = !loaded || (search->process && strcmp(loaded->path, path) == 0);
    const char *loaded_path = is_real ? path : real_path(search, loaded->path);
    if (wanted->link) {
        try_debug_link(search, path, wanted->link);
    }
    if (wanted->link && strcmp(loaded_path, path) != 0) {
        try_debug_link(search, loaded_path, wanted->link);
    }
    search_try_in_roots(search, arena_printf(arena, "%s.debug", path));
    const char *names[] = {path, text_base_name(path)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        search_try_in_debug_directories(search, arena_printf(arena, "%s.debug", names[i]));
        search_try_in_debug_directories(search, names[i]);
    }
    if (loaded ? macho_recognize(loaded->contents) : module->flags & MODULE_MACHO) {
        const char *directory = loaded_path;
        /* The bundle of an application or a framework lies beside that folder. */
        do {
            directory = search_directory_of(search, directory);
            try_bundles(search, directory);
        } while (strstr(directory, ".app") || strstr(directory, ".framework"));
        for (size_t i = 0; i < search->debug_directories.count; i++) {
            try_bundles(search, search->debug_directories.items[i]);
        }
    }
    search_try_debuginfod(search, module->build_id, "debuginfo");
}

struct object *finder_open_debug(struct finder *finder, const struct snapshot *snapshot,
                                 const struct module *module)
{
    struct object *loaded = finder_open_module(finder, snapshot, module);
    struct finder_entry *entry = finder_entry_of(finder, snapshot, module);
    if (entry->sought_debug) {
        return entry->debug;
    }
    entry->sought_debug = true;
    if (loaded && object_has_dwarf(loaded)) {
        entry->debug = loaded;
        return loaded;
    }
    struct wanted_debug wanted = {.module = *module, .needs_dwarf = true};
    if (loaded) {
        wanted.module.build_id = loaded->build_id;
        read_debug_link(loaded, &wanted);
    }
    CLEANUP(search_deinit) struct search search;
    search_init(&search, finder, snapshot);
    search.refuse = refuse_debug;
    search.wanted = &wanted;
    search_debug(&search, &wanted, loaded);
    if (!search.found && search.passed_over_symbols) {
        wanted.needs_dwarf = false;
        search_debug(&search, &wanted, loaded);
    }
    if (!search.found && search.mismatch && loaded && wanted.link &&
        strcmp(text_base_name(search.mismatch), wanted.link) == 0) {
        search_report_mismatch(&search, finder_describe_id(&search.arena, &wanted.module));
    }
    entry->debug = search_keep(&search);
    return entry->debug;
}

/* DWARF 5's .debug_sup: in a file that uses a supplement, and in the supplement itself. */
static struct bytes read_supplement_note(struct object *object, const char **path)
{
    struct cursor cursor = section_cursor(object, ".debug_sup");
    if (cursor_u16(&cursor) != SUPPLEMENT_VERSION) {
        return (struct bytes){0};
    }
    cursor_u8(&cursor); /* whether this is the supplement */
    *path = cursor_string(&cursor);
    return cursor_bytes(&cursor, cursor_uleb128(&cursor));
}

struct bytes finder_supplement_id(struct object *debug, const char **path)
{
    struct cursor link = section_cursor(debug, ".gnu_debugaltlink");
    *path = cursor_string(&link);
    return link.failed ? read_supplement_note(debug, path)
                       : cursor_bytes(&link, cursor_left(&link));
}

static const char *refuse_supplement(struct search *search, struct object *object)
{
    const struct bytes *id = search->wanted;
    const char *path = NULL;
    return bytes_equal(*id, object->build_id) ||
                   (bytes_equal(*id, read_supplement_note(object, &path)) && path && !path[0])
               ? NULL
               : ANOTHER_BUILD;
}

struct object *finder_open_supplement(struct finder *finder, const struct snapshot *snapshot,
                                      const struct module *module, struct object *debug)
{
    struct finder_entry *entry = finder_entry_of(finder, snapshot, module);
    struct module named = {0};
    named.build_id = finder_supplement_id(debug, &named.path);
    if (entry->sought_supplement || named.build_id.size == 0) {
        return entry->supplement;
    }
    CLEANUP(search_deinit) struct search search;
    search_init(&search, finder, snapshot);
    search.refuse = refuse_supplement;
    search.wanted = &named.build_id;
    if (named.path[0] == '/') {
        search_try_in_roots(&search, named.path);
    } else {
        search_try(&search, "%s/%s", search_directory_of(&search, real_path(&search, debug->path)),
                   named.path);
    }
    search_try_in_debug_directories(&search, finder_tree_path(&search.arena, &named, ".debug"));
    const char *within_tree = strstr(named.path, "/.dwz/");
    search_try_in_debug_directories(&search,
                                    within_tree ? within_tree : text_base_name(named.path));
    search_try_debuginfod(&search, named.build_id, "debuginfo");
    if (!search.found) {
        notices_add(finder->notices,
                    "some names in %s are missing: cannot find its supplement %s (%s)", debug->path,
                    named.path, finder_describe_id(&search.arena, &named));
    }
    entry->sought_supplement = true;
    entry->supplement = search_keep(&search);
    return entry->supplement;
}

static const char *refuse_package(struct search *search UNUSED, struct object *object)
{
    return object->format->has_section(object, ".debug_cu_index") ? NULL : NO_DEBUG_INFORMATION;
}

struct object *finder_open_package(struct finder *finder, const struct snapshot *snapshot,
                                   const struct module *module)
{
    struct finder_entry *entry = finder_entry_of(finder, snapshot, module);
    if (entry->sought_package) {
        return entry->package;
    }
    CLEANUP(search_deinit) struct search search;
    search_init(&search, finder, snapshot);
    search.refuse = refuse_package;
    const char *path = arena_printf(&search.arena, "%s.dwp", module->path);
    search_try_in_debug_directories(&search, finder_tree_path(&search.arena, module, ".dwp"));
    search_try_in_roots(&search, path);
    if (entry->debug) {
        search_try(&search, "%s/%s",
                   search_directory_of(&search, real_path(&search, entry->debug->path)),
                   text_base_name(path));
    }
    search_try_in_debug_directories(&search, path);
    search_try_in_debug_directories(&search, text_base_name(path));
    entry->sought_package = true;
    entry->package = search_keep(&search);
    return entry->package;
}

char *finder_split_path(struct arena *arena, uint64_t id)
{
    return arena_printf(arena, ".dwo/%016" PRIx64 ".dwo", id);
}

struct wanted_split {
    split_matcher *matches;
    void *context;
};

static const char *refuse_split(struct search *search, struct object *object)
{
    const struct wanted_split *wanted = search->wanted;
    return wanted->matches(object, wanted->context) ? NULL : ANOTHER_BUILD;
}

struct object *finder_open_split(struct finder *finder, const struct snapshot *snapshot,
                                 const struct module *module, const char *path, uint64_t id,
                                 split_matcher *matches, void *context)
{
    struct wanted_split wanted = {matches, context};
    CLEANUP(search_deinit) struct search search;
    search_init(&search, finder, snapshot);
    search.refuse = refuse_split;
    search.wanted = &wanted;
    search_try_in_roots(&search, path);
    search_try_in_roots(&search, arena_printf(&search.arena, "%s/%s",
                                              search_directory_of(&search, module->path),
                                              text_base_name(path)));
    search_try_in_debug_directories(&search, finder_split_path(&search.arena, id));
    search_try_in_debug_directories(&search, path);
    search_try_in_debug_directories(&search, text_base_name(path));
    return search.found;
}
