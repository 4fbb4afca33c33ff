/* The debuginfod client's cache and, only when DEBUGINFOD_URLS names some, its servers. */
#include "object/finder_search.h"

#include "base/library.h"
#include "sonames.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

static struct {
    LIBRARY_MEMBER(debuginfod_begin);
    LIBRARY_MEMBER(debuginfod_find_debuginfo);
    LIBRARY_MEMBER(debuginfod_find_executable);
    LIBRARY_MEMBER(debuginfod_end);
} client;

/* Each query of a server that does not answer costs minutes. */
static bool has_timed_out;

static void try_cache(struct search *search, const char *id, const char *kind)
{
    const char *chosen = getenv("DEBUGINFOD_CACHE_PATH");
    const char *caches = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (chosen) {
        search_try(search, "%s/%s/%s", chosen, id, kind);
        return;
    }
    if (home) {
        search_try(search, "%s/.debuginfod_client_cache/%s/%s", home, id, kind);
    }
    if (caches) {
        search_try(search, "%s/debuginfod_client/%s/%s", caches, id, kind);
    } else if (home) {
        search_try(search, "%s/.cache/debuginfod_client/%s/%s", home, id, kind);
    }
}

static void try_servers(struct search *search, const char *id, const char *kind)
{
    const struct library_function functions[] = {
        LIBRARY_FUNCTION(client, debuginfod_begin),
        LIBRARY_FUNCTION(client, debuginfod_find_debuginfo),
        LIBRARY_FUNCTION(client, debuginfod_find_executable),
        LIBRARY_FUNCTION(client, debuginfod_end),
    };
    struct notices *notices = search->finder->notices;
    struct error error;
    if (!library_load(SONAME_DEBUGINFOD, functions, COUNT_OF(functions), &error)) {
        notices_add(notices, "cannot use DEBUGINFOD_URLS: %s", error.message);
        return;
    }
    debuginfod_client *session = client.debuginfod_begin();
    if (!session) {
        return;
    }
    AUTO_FREE char *path = NULL;
    /* A length of zero says that the ID is hexadecimal text. */
    int result = (strcmp(kind, "debuginfo") == 0 ? client.debuginfod_find_debuginfo
                                                 : client.debuginfod_find_executable)(
        session, (const unsigned char *)id, 0, &path);
    client.debuginfod_end(session);
    if (result >= 0) {
        close(result);
        search_try(search, "%s", path);
    } else if (result == -ETIME || result == -ETIMEDOUT) {
        has_timed_out = true;
        notices_add(notices, "giving up on the servers in DEBUGINFOD_URLS: one did not answer in "
                             "time; remove it, or raise DEBUGINFOD_TIMEOUT");
    } else if (result != -ENOENT) {
        notices_add(notices, "cannot ask the servers in DEBUGINFOD_URLS: %s", strerror(-result));
    } else if (search->finder->options->verbose) {
        notices_add(notices, "asked debuginfod for the %s of %s: not there", kind, id);
    }
}

void search_try_debuginfod(struct search *search, struct bytes build_id, const char *kind)
{
    if (search->found || build_id.size == 0) {
        return;
    }
    const char *id = arena_hex(&search->arena, build_id);
    const char *servers = getenv("DEBUGINFOD_URLS");
    try_cache(search, id, kind);
    if (!search->found && servers && servers[0] && !has_timed_out &&
        !search->finder->options->offline) {
        try_servers(search, id, kind);
    }
}
