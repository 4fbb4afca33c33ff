#include "symbol/folders.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool folders_create_for(const char *path, mode_t mode, struct error *error)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *folder = arena_text(&arena, path, (size_t)(slash - path));
        if (mkdir(folder, mode) != 0 && errno != EEXIST) {
            return error_set_errno(error, "cannot create %s", folder);
        }
    }
    return true;
}
