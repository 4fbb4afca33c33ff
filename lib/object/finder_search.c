#include "object/finder_search.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/* In /proc/PID/stat, counted from the command, which may hold anything but ends at the last ')'. */
enum { FIELDS_BEFORE_START_TIME = 20 };

static bool started_at(const char *stat_path, uint64_t start_time)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    const char *field = file_read_at(AT_FDCWD, stat_path, &contents)
                            ? strrchr(buffer_string(&contents), ')')
                            : NULL;
    for (int i = 0; field && i < FIELDS_BEFORE_START_TIME; i++) {
        field = strchr(field + 1, ' ');
    }
    return field && strtoull(field, NULL, 10) == start_time;
}

/* NULL if the process sees the same files as we do. */
static const char *root_of(struct arena *arena, const char *process)
{
    const char *root = arena_printf(arena, "%s/root", process);
    bool shared =
        file_paths_are_same(root, "/") &&
        file_paths_are_same(arena_printf(arena, "%s/ns/mnt", process), "/proc/self/ns/mnt");
    return shared ? NULL : root;
}

static const char *live_process(struct finder *finder, const struct snapshot *snapshot)
{
    if (snapshot->start_time == 0) {
        return NULL;
    }
    if (finder->checked_pid != snapshot->pid ||
        finder->checked_start_time != snapshot->start_time) {
        const char *process = arena_printf(&finder->arena, "/proc/%" PRId64, snapshot->pid);
        bool alive =
            started_at(arena_printf(&finder->arena, "%s/stat", process), snapshot->start_time);
        finder->process = alive ? process : NULL;
        finder->process_root = alive ? root_of(&finder->arena, process) : NULL;
        finder->checked_pid = snapshot->pid;
        finder->checked_start_time = snapshot->start_time;
    }
    return finder->process;
}

void search_init(struct search *search, struct finder *finder, const struct snapshot *snapshot)
{
    const struct finder_options *options = finder->options;
    *search = (struct search){.finder = finder, .snapshot = snapshot};
    search->process = live_process(finder, snapshot);
    if (options->sysroot) {
        search->roots[search->root_count++] = options->sysroot;
    }
    if (search->process && finder->process_root) {
        search->roots[search->root_count++] = finder->process_root;
    }
    search->roots[search->root_count++] = "";

    for (size_t i = 0; i < options->debug_directories.count; i++) {
        VECTOR_PUSH(&search->debug_directories, options->debug_directories.items[i]);
    }
    for (size_t i = 0; i < search->root_count; i++) {
        VECTOR_PUSH(&search->debug_directories,
                    arena_printf(&search->arena, "%s" SYSTEM_DEBUG_DIRECTORY, search->roots[i]));
    }
}

void search_deinit(struct search *search)
{
    VECTOR_DEINIT(&search->debug_directories);
    arena_deinit(&search->arena);
}

static const char *try_path(struct search *search, const char *path)
{
    struct error error;
    if (access(path, F_OK) != 0) {
        return "not there";
    }
    struct object *object =
        object_open_at(path, search->image_offset, search->snapshot->arch, &error);
    if (!object) {
        return arena_string(&search->arena, error.message);
    }
    const char *refusal = search->refuse(search, object);
    if (!refusal) {
        search->found = object;
        return "found";
    }
    object_close(object);
    if (!search->mismatch && strcmp(refusal, ANOTHER_BUILD) == 0) {
        search->mismatch = arena_string(&search->arena, path);
    }
    return refusal;
}

void search_try(struct search *search, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    if (search->found || length < 0 || (size_t)length >= sizeof(path)) {
        return;
    }
    const char *outcome = try_path(search, path);
    if (search->finder->options->verbose) {
        notices_add(search->finder->notices, "looked at %s: %s", path, outcome);
    }
}

void search_try_in_roots(struct search *search, const char *path)
{
    for (size_t i = 0; i < search->root_count; i++) {
        const char *root = search->roots[i];
        search_try(search, "%s%s%s", root, root[0] && path[0] != '/' ? "/" : "", path);
    }
}

void search_try_in_debug_directories(struct search *search, const char *path)
{
    for (size_t i = 0; path && i < search->debug_directories.count; i++) {
        search_try(search, "%s/%s", search->debug_directories.items[i], path + (path[0] == '/'));
    }
}

void search_report_mismatch(struct search *search, const char *needed)
{
    notices_add(search->finder->notices, "not using %s: " ANOTHER_BUILD " than the one needed (%s)",
                search->mismatch, needed);
}

static void check_directory(struct finder *finder, const char *option, const char *path)
{
    if (path && path[0] && access(path, F_OK) != 0) {
        notices_add(finder->notices, "cannot use %s %s: %s", option, path, strerror(errno));
    }
}

struct object *search_keep(struct search *search)
{
    const struct finder_options *options = search->finder->options;
    if (search->found) {
        VECTOR_PUSH(&search->finder->objects, search->found);
        return search->found;
    }
    /* A mistyped folder is worth reporting only once a search has failed. */
    check_directory(search->finder, "--sysroot", options->sysroot);
    for (size_t i = 0; i < options->debug_directories.count; i++) {
        check_directory(search->finder, "--debug-dir", options->debug_directories.items[i]);
    }
    return NULL;
}

char *search_directory_of(struct search *search, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? arena_text(&search->arena, path, (size_t)(slash - path))
                 : arena_string(&search->arena, ".");
}
