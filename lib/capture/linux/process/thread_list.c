/* The list of a live process's threads. */
#include "capture/linux/process/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RESERVED_DESCRIPTORS = 256, DIRECTORY_OWN_LINKS = 2 };

atomic_long *process_spare_descriptors(void)
{
    static atomic_long spare;
    static bool counted;
    struct rlimit limit;
    if (!counted && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
        getrlimit(RLIMIT_NOFILE, &limit);
        spare = (long)((limit.rlim_cur - min_u64(limit.rlim_cur, RESERVED_DESCRIPTORS)) / 2);
        counted = true;
    }
    return &spare;
}

/* Once there is a second thread, growing the descriptor table takes milliseconds. */
static void reserve_descriptors(const struct process *process, size_t count)
{
    long spare = *process->folder.spare_descriptors;
    if (count > 0 && spare > 0) {
        size_t wanted = min_u64(count, (size_t)spare) + RESERVED_DESCRIPTORS / 2;
        AUTO_CLOSE int lowest = fcntl(process->folder.directory, F_DUPFD_CLOEXEC, 0);
        close(fcntl(lowest, F_DUPFD_CLOEXEC, lowest + (int)wanted));
    }
}

bool process_find_threads(struct process *process)
{
    proc_list(process->folder.directory, &process->listing);
    size_t before = process->threads.count;
    for (size_t index = 0; index < process->listing.count; index++) {
        pid_t tid = process->listing.items[index];
        if (!snapshot_options_want_thread(process->capture.run->options, tid)) {
            continue;
        }
        void **slot = map_slot(&process->thread_of_tid, (uint64_t)tid);
        if (!*slot) {
            struct live_thread *thread = live_thread_new(&process->folder, tid);
            *slot = thread;
            VECTOR_PUSH(&process->threads, thread);
        }
    }
    reserve_descriptors(process, (process->threads.count - before) * THREAD_KEPT_FILES);
    return process->threads.count > before;
}

void process_drop_gone_threads(struct process *process)
{
    size_t kept = 0;
    for (size_t index = 0; index < process->threads.count; index++) {
        struct live_thread *thread = process->threads.items[index];
        /* A main thread that has exited stays in the kernel's count. */
        if (thread->phase == THREAD_GONE && thread->tid != process->pid) {
            live_thread_free(thread);
        } else {
            process->threads.items[kept++] = thread;
        }
    }
    if (kept == process->threads.count) {
        return;
    }
    process->threads.count = kept;
    map_clear(&process->thread_of_tid);
    for (size_t index = 0; index < kept; index++) {
        struct live_thread *thread = process->threads.items[index];
        *map_slot(&process->thread_of_tid, (uint64_t)thread->tid) = thread;
    }
}

uint64_t process_count_threads(const struct process *process)
{
    struct stat directory;
    return fstat(process->folder.directory, &directory) == 0
               ? directory.st_nlink - DIRECTORY_OWN_LINKS
               : 0;
}

bool process_knows_all_threads(const struct process *process)
{
    size_t known = 0;
    FOR_EACH_THREAD (thread, process) {
        known += thread->phase != THREAD_GONE || thread->tid == process->pid;
    }
    return process_count_threads(process) == known;
}

void process_publish_threads(struct process *process)
{
    struct snapshot *snapshot = &process->capture.snapshot;
    snapshot->threads.count = 0;
    FOR_EACH_THREAD (thread, process) {
        if (thread->phase != THREAD_GONE && thread->phase != THREAD_SKIPPED) {
            VECTOR_PUSH(&snapshot->threads, thread->record);
        }
    }
    capture_select_threads(&process->capture);
}
