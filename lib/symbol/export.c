#include "symbol/export.h"

#include "base/file.h"
#include "base/output.h"
#include "symbol/folders.h"

#include <sys/stat.h>

void exporter_deinit(struct exporter *exporter)
{
    interner_deinit(&exporter->written);
    arena_deinit(&exporter->arena);
}

static bool is_written(const struct exporter *exporter, const char *name)
{
    uint32_t number = 0;
    return interner_find(&exporter->written, bytes_of_string(name), &number);
}

static bool write_file(struct exporter *exporter, const char *name, struct bytes contents,
                       struct error *error)
{
    if (is_written(exporter, name)) {
        return true;
    }
    interner_add(&exporter->written, bytes_of_string(name));
    const char *path = arena_printf(&exporter->arena, "%s/%s", exporter->directory, name);
    struct output output;
    return folders_create_for(path, S_IRWXU | S_IRWXG | S_IRWXO, error) &&
           output_open(&output, path, NULL, 0, error) &&
           output_close(&output, output_write(&output, contents, error), error);
}

static bool write_object(struct exporter *exporter, const struct module *module, const char *suffix,
                         const struct object *object, struct error *error)
{
    return !object || object->stamp == 0 ||
           write_file(exporter, finder_tree_path(&exporter->arena, module, suffix),
                      object->contents, error);
}

bool export_module(struct exporter *exporter, const struct module *module,
                   struct symbol_files files, struct notices *notices, struct error *error)
{
    arena_reset(&exporter->arena);
    if (!finder_tree_path(&exporter->arena, module, "")) {
        notices_add(notices, "cannot export %s: the snapshot has nothing to identify it by",
                    module->path);
        notices->finding = true;
        return true;
    }
    struct module supplement = {0};
    if (files.supplement) {
        supplement.build_id = finder_supplement_id(files.debug, &supplement.path);
    }
    return write_object(exporter, module, "", files.loaded, error) &&
           write_object(exporter, module, ".debug",
                        files.debug != files.loaded ? files.debug : NULL, error) &&
           write_object(exporter, module, ".dwp", files.package, error) &&
           write_object(exporter, &supplement, ".debug", files.supplement, error);
}

bool export_split_file(struct exporter *exporter, struct symbolizer *symbolizer, uint64_t address,
                       struct error *error)
{
    uint64_t id = 0;
    const char *path = symbolizer_split_file(symbolizer, address, &id);
    const char *name = path ? finder_split_path(&exporter->arena, id) : NULL;
    if (!name || is_written(exporter, name)) {
        return true;
    }
    struct bytes contents;
    if (!file_map(path, &contents)) {
        return error_set_errno(error, "cannot read %s", path);
    }
    bool ok = write_file(exporter, name, contents, error);
    file_unmap(&contents);
    return ok;
}

/* btsym cannot parse a companion for its ID, so it asks for "ID/HASH" and checks the hash. */
static bool has_content_hash(struct bytes contents, const char *id)
{
    return bytes_hash(contents) == strtoull(strrchr(id, '/') + 1, NULL, 16);
}

bool export_companions(struct exporter *exporter, struct finder *finder,
                       const struct snapshot *snapshot, struct notices *notices,
                       struct error *error)
{
    for (size_t i = 0; i < snapshot->companions.count; i++) {
        const struct companion *companion = &snapshot->companions.items[i];
        arena_reset(&exporter->arena);
        const char *name = finder_companion_path(&exporter->arena, companion->path, companion->id);
        const char *id =
            arena_printf(&exporter->arena, "%s/%" PRIx64, companion->id, companion->content_hash);
        struct bytes contents =
            finder_open_companion(finder, snapshot, companion->path, id, has_content_hash);
        if (!contents.data) {
            notices_add(notices, "cannot export %s: no file with ID %s was found", companion->path,
                        companion->id);
            notices->finding = true;
        } else if (!write_file(exporter, name, contents, error)) {
            return false;
        }
    }
    return true;
}
