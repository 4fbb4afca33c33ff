/*
 * Which processes have a file, pipe or socket open. The kernel has no such index, so this lists
 * their descriptors, once each. Zero is a valid empty value.
 */
#pragma once

#include "base/map.h"
#include "capture/linux/proc.h"

#include <sys/stat.h>

struct file_identity {
    uint64_t inode, device;
    uint64_t size;
    mode_t mode;
    uid_t owner;
};

struct open_file {
    uint64_t inode, device;
    pid_t pid;
    int fd;
    mode_t access;    /* of its link in /proc, once asked for */
    const char *info; /* its fdinfo, once asked for */
};

struct open_files {
    struct map listed; /* by pid */
    bool has_all, is_sorted;
    VECTOR(struct open_file) files; /* by inode, then by process */
    struct pid_list unseen;         /* processes that showed no descriptors */
    struct map ancestors_of_hidden;
    struct arena arena;
};

struct open_file_span {
    struct open_file *items;
    size_t count;
};

/* Of what a link in /proc/PID/fd leads to. Never asks a file server, which may be what hangs. */
bool file_identity_read(int directory, const char *link, struct file_identity *identity);

/* Lists one process, unless it is listed. This and open_files_find outdate earlier spans. */
void open_files_add(struct open_files *files, pid_t pid);
/* Those with the inode number, on any device, in the processes that are listed so far. */
struct open_file_span open_files_find_listed(struct open_files *files, uint64_t inode);
/* The same in every process on the machine. */
struct open_file_span open_files_find(struct open_files *files, uint64_t inode);
/* `access` is S_IRUSR or S_IWUSR. */
bool open_file_allows(struct open_file *file, mode_t access);
const char *open_file_info(struct open_files *files, struct open_file *file);
/* Whether a process that may not be looked into could have inherited it from one of `holders`. */
bool open_files_may_hide(struct open_files *files, struct open_file_span holders);
void open_files_deinit(struct open_files *files);
