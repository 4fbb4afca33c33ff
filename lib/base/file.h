/* Whole-file reads and writes. On failure, errno says why. */
#pragma once

#include "base/buffer.h"

#include <sys/stat.h>
#include <sys/uio.h>

static inline bool file_is_same(const struct stat *left, const struct stat *right)
{
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

/* False if either is NULL or cannot be reached. */
bool file_paths_are_same(const char *left_path, const char *right_path);

/* Maps a regular file read-only. Never blocks on, or opens, a FIFO or a device. */
bool file_map(const char *path, struct bytes *contents);
bool file_map_descriptor(int descriptor, struct bytes *contents);
void file_unmap(struct bytes *contents);

/* Replaces the buffer's contents with a file that need not know its size, as in /proc. */
bool file_read_at(int directory, const char *path, struct buffer *contents);

bool file_write_all(int descriptor, const void *data, size_t size);
/* Changes `pieces`. */
bool file_write_pieces(int descriptor, struct iovec *pieces, size_t count);
