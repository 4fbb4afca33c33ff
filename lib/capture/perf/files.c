#include "capture/perf/files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/maps.h"
#include "object/elf_format.h"

#include <fcntl.h>
#include <sys/utsname.h>
#if __has_include(<sys/sysmacros.h>)
#include <sys/sysmacros.h>
#endif

void mapped_files_deinit(struct mapped_files *files)
{
    for (size_t i = 0; i < files->own_objects.count; i++) {
        object_close(files->own_objects.items[i]);
    }
    VECTOR_DEINIT(&files->own_objects);
    map_deinit(&files->by_hash);
    arena_deinit(&files->arena);
}

struct mapped_file *mapped_files_add(struct mapped_files *files, const char *path,
                                     struct file_identity identity)
{
    const uint64_t key[] = {bytes_hash(bytes_of_string(path)), identity.inode,
                            identity.build_id.size > 0 ? bytes_hash(identity.build_id) : 0};
    void **slot =
        map_slot(&files->by_hash, bytes_hash((struct bytes){(const uint8_t *)key, sizeof(key)}));
    if (!*slot) {
        size_t size = strlen(path) + 1;
        struct mapped_file *file = *slot = arena_zeroed(&files->arena, 1, sizeof(*file) + size);
        memcpy(file->path, path, size);
        file->identity = identity;
        file->identity.build_id = arena_bytes(&files->arena, identity.build_id);
        file->found_path = file->path;
    }
    return *slot;
}

bool perf_release_is_running(const struct perf_header *header)
{
    struct utsname host;
    return uname(&host) == 0 && text_equal(header->release, host.release);
}

const char *perf_cache_path(struct arena *arena, struct bytes build_id, const char *name)
{
    const char *home = getenv("HOME");
    return home && build_id.size > 0
               ? arena_printf(arena, "%s/.debug/%s/%s", home,
                              finder_tree_path(arena, &(struct module){.build_id = build_id}, ""),
                              name)
               : NULL;
}

static struct object *open_own_vdso(void)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(interner_deinit) struct interner paths = {0};
    struct mappings mappings = {0};
    struct object *object = NULL;
    struct error ignored;
    if (file_read_at(AT_FDCWD, "/proc/self/maps", &text)) {
        buffer_string(&text);
        maps_parse(text.items, &paths, &mappings);
    }
    for (size_t i = 0; i < mappings.count && !object; i++) {
        const struct mapping *mapping = &mappings.items[i];
        if (text_equal(mapping->path, VDSO_PATH)) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            struct bytes image = {(const uint8_t *)(uintptr_t)mapping->start,
                                  mapping->end - mapping->start};
            object = object_open_bytes(image, VDSO_PATH, NULL, &ignored);
        }
    }
    VECTOR_DEINIT(&mappings);
    return object;
}

/* It is the kernel's, so this process has the same one, unless the kernel is another. */
static struct object *find_vdso(struct mapped_files *files, struct bytes build_id)
{
    struct object *object =
        build_id.size > 0 || perf_release_is_running(files->header) ? open_own_vdso() : NULL;
    const char *cached = perf_cache_path(&files->arena, build_id, "vdso");
    if (build_id.size > 0 && !(object && bytes_equal(object->build_id, build_id))) {
        struct error ignored;
        object_close(object);
        object = cached ? object_open(cached, NULL, &ignored) : NULL;
    }
    VECTOR_PUSH(&files->own_objects, object);
    return object;
}

/* For a file with no recorded build ID. One that the user points to is taken on trust. */
static bool has_changed(const struct mapped_files *files, const struct mapped_file *file)
{
    struct stat status;
    if (strcmp(file->object->path, file->path) != 0 || files->run->options->files.sysroot ||
        stat(file->path, &status) != 0) {
        return false;
    }
    const struct file_identity *recorded = &file->identity;
    bool is_on_same_device = (uint32_t)major(status.st_dev) == recorded->major &&
                             (uint32_t)minor(status.st_dev) == recorded->minor;
    return (recorded->inode && is_on_same_device && status.st_ino != recorded->inode) ||
           (files->end_time &&
            status.st_mtime > (time_t)(files->end_time / NANOSECONDS_PER_SECOND));
}

static void find_file(struct mapped_files *files, struct mapped_file *file,
                      const struct snapshot *process)
{
    const char *given = files->run->options->files.executable;
    bool is_given = given && strcmp(text_base_name(given), text_base_name(file->path)) == 0;
    struct module wanted = {.path = file->path,
                            .build_id = file->identity.build_id,
                            .flags = is_given ? MODULE_MAIN : 0};
    file->object = finder_open_module(files->run->finder, process, &wanted);
    if (file->object && text_equal(file->object->path, given)) {
        /* The later filters have no -e. */
        AUTO_FREE char *path = realpath(given, NULL);
        file->found_path = path ? arena_string(&files->arena, path) : file->path;
    } else if (file->object && wanted.build_id.size == 0 && has_changed(files, file)) {
        file->object = NULL;
        file->problem = "it has changed since, and the recording has no build ID to check it by; "
                        "--sysroot / takes it as it is";
    }
}

void mapped_files_search(struct mapped_files *files, struct mapped_file *file,
                         const struct snapshot *process)
{
    if (file->searched) {
        return;
    }
    file->searched = true;
    if (file->identity.build_id.size == 0) {
        file->identity.build_id = perf_header_build_id(files->header, file->path);
    }
    if (strcmp(file->path, VDSO_PATH) == 0) {
        file->object = find_vdso(files, file->identity.build_id);
    } else {
        find_file(files, file, process);
    }
    struct elf_header header;
    if (file->object && file->object->segments.count > 0 &&
        elf_parse_header(file->object->contents, &header)) {
        file->arch = arch_by_elf(header.machine, header.encoding);
    }
    file->object = file->arch ? file->object : NULL;
}
