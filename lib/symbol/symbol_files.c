#include "symbol/symbol_files.h"

#include "base/text.h"
#include "object/fingerprint.h"

struct symbol_files symbol_files_find(struct finder *finder, const struct snapshot *snapshot,
                                      const struct module *module)
{
    struct symbol_files files = {.loaded = finder_open_module(finder, snapshot, module),
                                 .debug = finder_open_debug(finder, snapshot, module)};
    if (files.debug) {
        files.supplement = finder_open_supplement(finder, snapshot, module, files.debug);
        /* Split units keep their addresses here. */
        if (files.debug->format->has_section(files.debug, ".debug_addr")) {
            files.package = finder_open_package(finder, snapshot, module);
        }
    }
    return files;
}

/* A minidump or a recording gives only where a file is mapped: without it, the bias is a guess. */
uint64_t symbol_files_bias(const struct symbol_files *files, const struct snapshot *snapshot,
                           const struct module *module)
{
    const struct object *loaded = files->loaded;
    uint64_t bias;
    if (loaded && (module->flags & MODULE_NO_HEADERS) &&
        text_equal(snapshot->source, SOURCE_PERF) &&
        object_bias_of_code(loaded, module->start - module->bias, module->start, &bias)) {
        return bias;
    }
    if (!loaded || loaded->segments.count == 0 || !text_equal(snapshot->source, "minidump")) {
        return module->bias;
    }
    const struct object_segment *first = &loaded->segments.items[0];
    return module->start - (first->address - first->file_offset);
}

void symbol_files_identify(const struct symbol_files *files, struct buffer *key)
{
    struct object *objects[] = {files->loaded, files->debug, files->supplement, files->package};
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        buffer_append_char(key, ' ');
        if (objects[i]) {
            /* The stamp changes whenever a file does, so its code need not be hashed. */
            struct bytes id = objects[i]->build_id.size > 0
                                  ? objects[i]->build_id
                                  : fingerprint_of_object(objects[i], objects[i]->stamp != 0);
            buffer_append(key, &objects[i]->stamp, sizeof(objects[i]->stamp));
            buffer_append(key, id.data, id.size);
        }
    }
}

void symbol_files_each_symbol(const struct symbol_files *files, symbol_visitor *visit,
                              void *context)
{
    if (files->loaded) {
        files->loaded->format->each_symbol(files->loaded, visit, context);
    }
    if (files->debug && files->debug != files->loaded) {
        files->debug->format->each_symbol(files->debug, visit, context);
    }
}
