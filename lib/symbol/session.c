#include "symbol/session.h"

#include "symbol/tables/cache.h"

void session_init(struct session *session, const struct session_options *options,
                  struct notices *notices)
{
    *session =
        (struct session){.cache_directory = options->no_cache ? NULL : cache_default_directory()};
    session->options = (struct symbolizer_options){
        .finder = finder_new(&options->files, notices),
        .notices = notices,
        .cache_directory = session->cache_directory,
        .verbose = options->files.verbose,
    };
}

bool session_try_saving(struct session *session, struct error *error)
{
    bool all_saved = true;
    bool has_grown = false;
    for (size_t i = 0; i < session->symbolizers.count; i++) {
        all_saved &= symbolizer_save(session->symbolizers.items[i], &has_grown, error);
    }
    if (has_grown) {
        cache_trim(session->cache_directory);
    }
    return all_saved;
}

void session_save(struct session *session)
{
    struct error error;
    if (!session_try_saving(session, &error) && session->options.verbose) {
        notices_add(session->options.notices, "%s", error.message);
    }
}

void session_deinit(struct session *session)
{
    for (size_t i = 0; i < session->symbolizers.count; i++) {
        symbolizer_free(session->symbolizers.items[i]);
    }
    VECTOR_DEINIT(&session->symbolizers);
    interner_deinit(&session->file_sets);
    finder_free(session->options.finder);
    free(session->cache_directory);
}

struct symbolizer *session_symbolizer(struct session *session, const struct snapshot *snapshot,
                                      const struct module *module, struct symbol_files files)
{
    uint32_t number =
        interner_add(&session->file_sets, (struct bytes){(const uint8_t *)&files, sizeof(files)});
    if (number == session->symbolizers.count) {
        struct symbolizer *symbolizer = symbolizer_new(&session->options, snapshot, module, files);
        VECTOR_PUSH(&session->symbolizers, symbolizer);
    }
    return session->symbolizers.items[number];
}

struct symbolizer *session_open_file(struct session *session, const char *path,
                                     struct symbol_files *files, struct error *error)
{
    const struct snapshot no_process = {0};
    const struct module module = {.path = path};
    struct finder *finder = session->options.finder;
    struct object *object = finder_open_named(finder, &no_process, &module, error);
    if (!object) {
        return NULL;
    }
    if (object->segments.count == 0) {
        error_set(error, "cannot use %s: it has no addresses yet; name the linked program", path);
        return NULL;
    }
    *files = symbol_files_find(finder, &no_process, &module);
    return session_symbolizer(session, &no_process, &module, *files);
}
