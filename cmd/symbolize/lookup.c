/* btsym --lookup */
#include "modes.h"
#include "symbol/session.h"

#include "symbol/demangle.h"

struct lookup_search {
    const char *name;
    bool clones; /* match f.isra.0 as f */
    struct buffer plain, demangled;
    VECTOR(uint64_t) addresses;
};

/* "pool::take" and "pool::take(int)" both match the latter, but not its cold part. */
static bool matches_demangled(const char *demangled, const char *name)
{
    size_t length = strlen(name);
    return strncmp(demangled, name, length) == 0 &&
           (!demangled[length] || (demangled[length] == '(' && !strstr(demangled, "[clone .cold") &&
                                   !strstr(demangled + length, ")::") && !strchr(demangled, '@')));
}

static bool match_symbol(void *context, const struct object_symbol *symbol)
{
    struct lookup_search *search = context;
    const char *name = symbol->name;
    if (search->clones && !strstr(name, ".cold")) {
        search->plain.count = 0;
        buffer_append(&search->plain, name, demangle_length_without_suffix(name, search->name));
        name = buffer_string(&search->plain);
    }
    search->demangled.count = 0;
    demangle_append(&search->demangled, name, MANGLING_EVIDENT);
    if (strcmp(name, search->name) == 0 ||
        matches_demangled(buffer_string(&search->demangled), search->name)) {
        VECTOR_PUSH(&search->addresses, symbol->address);
    }
    return true;
}

/* Overloads, and static functions of several files, give several addresses. */
static bool append_addresses(struct symbol_files files, const char *name, struct buffer *text)
{
    struct lookup_search search = {.name = name};
    symbol_files_each_symbol(&files, match_symbol, &search);
    if (search.addresses.count == 0) {
        search.clones = true;
        symbol_files_each_symbol(&files, match_symbol, &search);
    }
    VECTOR_SORT_BY_KEY(&search.addresses);
    for (size_t i = 0; i < search.addresses.count; i++) {
        if (i == 0 || search.addresses.items[i] != search.addresses.items[i - 1]) {
            buffer_printf(text, "0x%" PRIx64 "\n", search.addresses.items[i]);
        }
    }
    bool found = search.addresses.count > 0;
    VECTOR_DEINIT(&search.addresses);
    buffer_deinit(&search.plain);
    buffer_deinit(&search.demangled);
    return found;
}

static bool print_addresses(const struct options *options, struct symbol_files files,
                            struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < options->lookups.count; i++) {
        if (!append_addresses(files, options->lookups.items[i], &text)) {
            return error_set(error, "cannot find %s: %s has no such symbol",
                             options->lookups.items[i], options->executable);
        }
    }
    struct output output;
    return output_open(&output, options->cli.output_path, NULL, 0, error) &&
           output_close(&output, output_write(&output, buffer_bytes(&text), error), error);
}

int look_up_names(const struct options *options)
{
    struct notices notices = {0};
    struct error error;
    struct symbol_files files;
    CLEANUP(session_deinit) struct session session;
    session_init(&session, &options->symbols.session, &notices);
    bool ok = session_open_file(&session, options->executable, &files, &error) &&
              print_addresses(options, files, &error);
    return cli_finish(ok, &error, &notices);
}
