#include "base/file.h"

#include "base/portable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

enum { READ_SIZE = 4 * KIB };

static bool is_regular(const struct stat *status)
{
    errno = S_ISDIR(status->st_mode) ? EISDIR : ENODEV;
    return S_ISREG(status->st_mode);
}

bool file_map(const char *path, struct bytes *contents)
{
    *contents = (struct bytes){0};
    struct stat status;
    if (stat(path, &status) != 0 || !is_regular(&status)) {
        return false;
    }
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return descriptor >= 0 && file_map_descriptor(descriptor, contents);
}

bool file_map_descriptor(int descriptor, struct bytes *contents)
{
    *contents = (struct bytes){0};
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !is_regular(&status)) {
        return false;
    }
    if (status.st_size == 0) {
        return true;
    }
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED) {
        return false;
    }
    *contents = (struct bytes){data, (size_t)status.st_size};
    return true;
}

void file_unmap(struct bytes *contents)
{
    if (contents->size > 0) {
        munmap(without_const(contents->data), contents->size);
    }
    *contents = (struct bytes){0};
}

bool file_read_at(int directory, const char *path, struct buffer *contents)
{
    contents->count = 0;
    AUTO_CLOSE int descriptor = openat(directory, path, O_RDONLY | O_CLOEXEC);
    while (descriptor >= 0) {
        VECTOR_RESERVE(contents, READ_SIZE);
        ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, contents->items + contents->count,
                                               contents->capacity - contents->count));
        if (size <= 0) {
            return size == 0;
        }
        contents->count += (size_t)size;
    }
    return false;
}

bool file_write_all(int descriptor, const void *data, size_t size)
{
    return file_write_pieces(descriptor, &(struct iovec){without_const(data), size}, 1);
}

bool file_write_pieces(int descriptor, struct iovec *pieces, size_t count)
{
    while (count > 0) {
        ssize_t result =
            TEMP_FAILURE_RETRY(writev(descriptor, pieces, (int)min_u64(count, IOV_MAX)));
        if (result < 0) {
            return false;
        }
        size_t written = (size_t)result;
        for (; count > 0 && written >= pieces->iov_len; pieces++, count--) {
            written -= pieces->iov_len;
        }
        if (count > 0) {
            pieces->iov_base = (char *)pieces->iov_base + written;
            pieces->iov_len -= written;
        }
    }
    return true;
}

bool file_paths_are_same(const char *left_path, const char *right_path)
{
    struct stat left;
    struct stat right;
    return left_path && right_path && stat(left_path, &left) == 0 &&
           stat(right_path, &right) == 0 && file_is_same(&left, &right);
}
