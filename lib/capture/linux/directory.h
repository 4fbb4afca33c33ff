/* getdents64, which C libraries declare each in its own way. readdir would allocate. */
#pragma once

#include "base/common.h"

#include <sys/syscall.h>
#include <unistd.h>

/* struct linux_dirent64, as getdents(2) gives it. */
struct directory_entry {
    uint64_t inode;
    int64_t next;
    uint16_t size;
    uint8_t type;
    char name[];
};

static inline ssize_t directory_read(int directory, void *entries, size_t size)
{
    return syscall(SYS_getdents64, directory, entries, size);
}
