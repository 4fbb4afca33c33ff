#include "capture/linux/waits/open_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* musl declares it only from 1.2.5 on. */
#ifndef STATX_TYPE
#include <linux/stat.h>
#endif

bool file_identity_read(int directory, const char *link, struct file_identity *identity)
{
    struct statx status;
    if (syscall(SYS_statx, directory, link, AT_STATX_DONT_SYNC,
                STATX_TYPE | STATX_INO | STATX_SIZE | STATX_UID, &status) != 0) {
        return false;
    }
    *identity = (struct file_identity){
        .inode = status.stx_ino,
        .device = makedev(status.stx_dev_major, status.stx_dev_minor),
        .size = status.stx_size,
        .mode = status.stx_mode,
        .owner = status.stx_uid,
    };
    return true;
}

void open_files_add(struct open_files *files, pid_t pid)
{
    void **listed = map_slot(&files->listed, (uint64_t)pid);
    if (*listed || files->has_all) {
        return;
    }
    *listed = files;
    files->is_sorted = false;
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/fd", pid);
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    size_t before = files->files.count;
    struct pid_list fds = {0};
    proc_list(directory, &fds);
    for (size_t index = 0; index < fds.count; index++) {
        struct file_identity file;
        snprintf(path, sizeof(path), "%d", fds.items[index]);
        if (file_identity_read(directory, path, &file)) {
            VECTOR_PUSH(&files->files, (struct open_file){file.inode, file.device, .pid = pid,
                                                          .fd = fds.items[index]});
        }
    }
    VECTOR_DEINIT(&fds);
    if (files->files.count == before) {
        VECTOR_PUSH(&files->unseen, pid);
    }
}

static void list_all(struct open_files *files)
{
    struct pid_list pids = {0};
    proc_list_processes(&pids);
    for (size_t index = 0; index < pids.count; index++) {
        open_files_add(files, pids.items[index]);
    }
    VECTOR_DEINIT(&pids);
    files->has_all = true;
}

static int compare_files(const void *first, const void *second)
{
    const struct open_file *left = first;
    const struct open_file *right = second;
    return left->inode != right->inode ? (left->inode < right->inode ? -1 : 1)
           : left->pid != right->pid   ? left->pid - right->pid
                                       : left->fd - right->fd;
}

struct open_file_span open_files_find_listed(struct open_files *files, uint64_t inode)
{
    if (!files->is_sorted) {
        VECTOR_RESERVE(&files->files, 0);
        VECTOR_SORT(&files->files, compare_files);
        files->is_sorted = true;
    }
    struct open_file *items = files->files.items;
    size_t end = count_at_or_below(items, files->files.count, sizeof(*items), inode);
    size_t start = inode == 0 ? end : count_at_or_below(items, end, sizeof(*items), inode - 1);
    return (struct open_file_span){items + start, end - start};
}

struct open_file_span open_files_find(struct open_files *files, uint64_t inode)
{
    if (!files->has_all) {
        list_all(files);
    }
    return open_files_find_listed(files, inode);
}

bool open_file_allows(struct open_file *file, mode_t access)
{
    if (file->access == 0) {
        char path[PROC_PATH_SIZE];
        struct stat link;
        snprintf(path, sizeof(path), "/proc/%d/fd/%d", file->pid, file->fd);
        file->access = lstat(path, &link) == 0 ? link.st_mode : S_IFLNK;
    }
    return file->access & access;
}

const char *open_file_info(struct open_files *files, struct open_file *file)
{
    if (!file->info) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        file->info = arena_string(&files->arena, proc_read_fdinfo(file->pid, file->fd, &text));
    }
    return file->info;
}

static void find_ancestors_of_hidden(struct open_files *files)
{
    for (size_t index = 0; index < files->unseen.count; index++) {
        struct proc_stat stat;
        bool goes_on =
            proc_read_stat(files->unseen.items[index], &stat) && proc_runs_user_code(&stat);
        while (goes_on && stat.parent > 0) {
            void **slot = map_slot(&files->ancestors_of_hidden, (uint64_t)stat.parent);
            goes_on = !*slot && proc_read_stat(stat.parent, &stat);
            *slot = files;
        }
    }
    files->unseen.count = 0;
}

bool open_files_may_hide(struct open_files *files, struct open_file_span holders)
{
    find_ancestors_of_hidden(files);
    for (size_t index = 0; index < holders.count; index++) {
        if (map_get(&files->ancestors_of_hidden, (uint64_t)holders.items[index].pid)) {
            return true;
        }
    }
    return false;
}

void open_files_deinit(struct open_files *files)
{
    VECTOR_DEINIT(&files->files);
    VECTOR_DEINIT(&files->unseen);
    map_deinit(&files->listed);
    map_deinit(&files->ancestors_of_hidden);
    arena_deinit(&files->arena);
}
