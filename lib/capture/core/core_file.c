#include "capture/core/core_file.h"

#include "base/file.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    SPOOL_CHUNK_SIZE = 256 * KIB,
    HOLE_SIZE = 4 * KIB,
    READ_AHEAD = 8 * KIB,
    CURSOR_LIMIT = 128 * MIB,
};

static const char *spool_directory(void)
{
    const char *directory = getenv("TMPDIR");
    /* /tmp is often memory, and a core can be larger than that. */
    return directory && *directory ? directory : "/var/tmp";
}

static int create_spool(void)
{
    struct buffer path CLEANUP(buffer_deinit) = {0};
    buffer_printf(&path, "%s/btsnap-XXXXXX", spool_directory());
    buffer_string(&path);
    int descriptor = mkstemp(path.items);
    if (descriptor >= 0) {
        unlink(path.items);
    }
    return descriptor;
}

static bool is_hole(struct bytes chunk, size_t offset)
{
    return bytes_are_zero(
        (struct bytes){chunk.data + offset, min_u64(HOLE_SIZE, chunk.size - offset)});
}

static bool append_sparse(struct core_file *file, struct bytes chunk)
{
    for (size_t start = 0, end = 0; start < chunk.size; start = end + HOLE_SIZE, end = start) {
        while (end < chunk.size && !is_hole(chunk, end)) {
            end = min_u64(end + HOLE_SIZE, chunk.size);
        }
        if (end > start && (lseek(file->descriptor, (off_t)(file->size + start), SEEK_SET) < 0 ||
                            !file_write_all(file->descriptor, chunk.data + start, end - start))) {
            return false;
        }
    }
    file->size += chunk.size;
    return true;
}

static bool spool(struct core_file *file, struct input *input, struct notices *notices,
                  struct error *error)
{
    AUTO_FREE uint8_t *chunk = allocate_zeroed(SPOOL_CHUNK_SIZE, 1);
    ssize_t got = 1;
    while (got > 0) {
        size_t size = 0;
        while (size < SPOOL_CHUNK_SIZE &&
               (got = input_read(input, chunk + size, SPOOL_CHUNK_SIZE - size, error)) > 0) {
            size += (size_t)got;
        }
        if (got < 0) {
            notices_add(notices, "%s; using what came before", error->message);
            notices->finding = true;
        }
        if (!append_sparse(file, (struct bytes){chunk, size})) {
            return false;
        }
    }
    return ftruncate(file->descriptor, (off_t)file->size) == 0;
}

bool core_file_open(struct core_file *file, struct input *input, struct notices *notices,
                    struct error *error)
{
    *file = (struct core_file){.name = input->name,
                               .is_named_file = input->is_named_file,
                               .modified = input->modified,
                               .encoding = LITTLE_ENDIAN_64};
    if (input->seekable) {
        struct stat status;
        file->descriptor = dup(input->descriptor);
        if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0) {
            return error_set_errno(error, "cannot read %s", file->name);
        }
        file->size = (uint64_t)status.st_size;
        return true;
    }
    file->descriptor = create_spool();
    return (file->descriptor >= 0 && spool(file, input, notices, error)) ||
           error_set_errno(error, "cannot copy %s to %s (TMPDIR picks another folder)", file->name,
                           spool_directory());
}

void core_file_close(struct core_file *file)
{
    close_indirect(&file->descriptor);
    buffer_deinit(&file->window);
}

static bool has_part(const struct core_file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset;
}

bool core_file_read(const struct core_file *file, uint64_t offset, void *buffer, size_t size)
{
    return has_part(file, offset, size) &&
           pread(file->descriptor, buffer, size, (off_t)offset) == (ssize_t)size;
}

struct cursor core_file_cursor(struct core_file *file, uint64_t offset, uint64_t size)
{
    struct cursor failed = {.encoding = file->encoding, .failed = true};
    if (!has_part(file, offset, size) || size > CURSOR_LIMIT) {
        return failed;
    }
    struct buffer *window = &file->window;
    if (offset < file->window_offset || offset + size > file->window_offset + window->count) {
        size_t wanted = min_u64(max_u64(size, READ_AHEAD), file->size - offset);
        window->count = 0;
        VECTOR_RESERVE(window, wanted);
        if (!core_file_read(file, offset, window->items, wanted)) {
            return failed;
        }
        window->count = wanted;
        file->window_offset = offset;
    }
    struct cursor all = cursor_over(buffer_bytes(window), file->encoding);
    cursor_seek(&all, offset - file->window_offset);
    return cursor_slice(&all, size);
}
