/* btsym --index */
#include "modes.h"
#include "symbol/session.h"

#include "base/text.h"

static void show_progress(const char *path, size_t done, size_t total)
{
    if (done * 100 / total != (done - 1) * 100 / total) {
        CLEANUP(buffer_deinit) struct buffer line = {0};
        buffer_append_string(&line, "indexing ");
        text_append_printable(&line, bytes_of_string(text_base_name(path)));
        buffer_printf(&line, ": %zu%%", done * 100 / total);
        cli_show_progress(buffer_string(&line));
    }
}

static bool index_file(const struct options *options, const char *path, struct notices *notices,
                       struct error *error)
{
    CLEANUP(session_deinit) struct session session;
    session_init(&session, &options->symbols.session, notices);
    if (!session.cache_directory) {
        return error_set(error, "cannot place the cache: set XDG_CACHE_HOME or HOME");
    }
    struct symbol_files files;
    struct symbolizer *symbolizer = session_open_file(&session, path, &files, error);
    if (!symbolizer) {
        return false;
    }
    if (!files.debug) {
        notices_add(notices, "indexing only the symbols of %s: no debug information was found",
                    path);
    }
    symbolizer_prepare_all(symbolizer, show_progress);
    cli_show_progress(NULL);
    return session_try_saving(&session, error);
}

int index_files(const struct options *options)
{
    struct notices notices = {0};
    struct error error = {0};
    bool failed = false;
    for (size_t i = 0; i < options->cli.operand_count; i++) {
        bool ok = index_file(options, options->cli.operands[i], &notices, &error);
        cli_report(&notices);
        if (!ok) {
            cli_message("%s", error.message);
            failed = true;
        }
    }
    int status = cli_finish(true, &error, &notices);
    return failed ? EXIT_FAILED : status;
}
