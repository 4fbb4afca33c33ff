#include "process.h"

#include "maps.h"
#include "refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    RESERVED_DESCRIPTORS = 256,
    DIRECTORY_OWN_LINKS = 2,
    /* Reading the mappings takes a lock that the target needs: spend this share of the time. */
    MAPS_TIME_SHARE = 200,
    MAPS_TIME_SHARE_IN_NEED = 20,
    READER_ATTEMPTS = 4,
    OPEN_ATTEMPTS = 5,
};

/* Shared by all processes, as the limit is. */
static size_t *spare_descriptors(void)
{
    static size_t spare;
    static bool counted;
    struct rlimit limit;
    if (!counted && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
        getrlimit(RLIMIT_NOFILE, &limit);
        spare = (limit.rlim_cur - min_u64(limit.rlim_cur, RESERVED_DESCRIPTORS)) / 2;
        counted = true;
    }
    return &spare;
}

static bool choose_reader(struct process *process)
{
    struct pid_list tids = {0};
    proc_list(process->folder.directory, &tids);
    bool found = false;
    for (size_t index = 0; index < tids.count && !found; index++) {
        struct proc_stat stat;
        found = proc_read_stat(tids.items[index], &stat) && stat.virtual_size > 0;
        process->reader = found ? tids.items[index] : process->reader;
    }
    VECTOR_DEINIT(&tids);
    return found;
}

size_t process_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size};
    struct iovec remote = {.iov_len = size};
    memcpy(&remote.iov_base, &(uintptr_t){(uintptr_t)address}, sizeof(remote.iov_base));
    for (unsigned attempt = 0; attempt < READER_ATTEMPTS; attempt++) {
        ssize_t done = process_vm_readv(process->reader, &local, 1, &remote, 1, 0);
        if (done >= 0) {
            return (size_t)done;
        }
        if (errno != ESRCH || !choose_reader(process)) {
            break;
        }
    }
    return 0;
}

static bool touches_device(const struct mappings *mappings, uint64_t address, size_t size)
{
    size_t index =
        count_at_or_below(mappings->items, mappings->count, sizeof(struct mapping), address);
    for (index -= index > 0;
         index < mappings->count && mappings->items[index].start < address + size; index++) {
        if ((mappings->items[index].flags & MAPPING_DEVICE) &&
            mappings->items[index].end > address) {
            return true;
        }
    }
    return false;
}

static enum memory_status read_memory(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    struct process *process = CONTAINER_OF(memory, struct process, memory);
    if (touches_device(&process->capture.snapshot.mappings, address, size)) {
        return MEMORY_NOT_CAPTURED;
    }
    errno = EFAULT;
    if (process_read(process, address, buffer, size) == size) {
        return MEMORY_OK;
    }
    return errno == EFAULT ? MEMORY_UNMAPPED : MEMORY_NOT_CAPTURED;
}

/* For the files that describe the address space. */
static bool read_shared_file(struct process *process, const char *name, struct buffer *contents)
{
    for (unsigned attempt = 0; attempt < READER_ATTEMPTS; attempt++) {
        if (proc_read(process->reader, name, contents) && contents->count > 0) {
            return true;
        }
        if (!choose_reader(process)) {
            break;
        }
    }
    return false;
}

enum live_result process_failure(struct process *process, pid_t tid, struct error *error)
{
    if (!choose_reader(process)) {
        error_set(error, "cannot attach to process %d: it has exited", process->pid);
        return LIVE_GONE;
    }
    refusal_explain(process->pid, tid ? tid : process->reader, error);
    return LIVE_REFUSED;
}

static bool read_random(struct process *process, uint8_t random[PROCESS_RANDOM_SIZE])
{
    return process->auxiliary.random && process_read(process, process->auxiliary.random, random,
                                                     PROCESS_RANDOM_SIZE) == PROCESS_RANDOM_SIZE;
}

bool process_is_same_program(struct process *process)
{
    uint8_t random[PROCESS_RANDOM_SIZE];
    return read_random(process, random) && memcmp(random, process->random, sizeof(random)) == 0;
}

/* Fails with EAGAIN in the middle of an exec. */
static bool identify_program(struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer vector = {0};
    process->arch = tracee_arch(process->reader);
    if (!process->arch && errno != ENOEXEC && choose_reader(process)) {
        process->arch = tracee_arch(process->reader);
    }
    if (!process->arch || !proc_read(process->reader, "auxv", &vector)) {
        return false;
    }
    process->auxiliary = auxiliary_vector_parse(buffer_bytes(&vector), process->arch->encoding);
    errno = EAGAIN;
    return read_random(process, process->random);
}

static enum live_result identify(struct process *process, struct error *error)
{
    enum { ATTEMPTS = 1000 };
    for (unsigned attempt = 0; !identify_program(process); attempt++) {
        if (errno == ENOEXEC) {
            error_set(error, "cannot read process %d: btkit lacks its architecture", process->pid);
            return LIVE_REFUSED;
        }
        if (errno == EACCES || errno == EPERM || errno == ENOSYS || !choose_reader(process)) {
            return process_failure(process, 0, error);
        }
        if (attempt == ATTEMPTS) {
            error_set(error, "cannot read process %d: it is in the middle of an exec",
                      process->pid);
            return LIVE_REFUSED;
        }
        sleep_nanoseconds(NANOSECONDS_PER_MILLISECOND);
    }
    return LIVE_DONE;
}

static enum live_result find(struct process *process, pid_t id, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    bool shown = proc_read(id, "status", &text);
    const char *status = buffer_string(&text);
    process->reader = process->pid = (pid_t)proc_status_number(status, "Tgid", 10);
    if (!shown || !proc_read_stat(process->pid, &process->stat)) {
        if (kill(id, 0) != 0 && errno == ESRCH) {
            error_set(error, "cannot attach to process %d: no such process", id);
            return LIVE_GONE;
        }
        error_set(error,
                  "cannot attach to process %d: /proc does not show it; mount /proc, or if it is "
                  "mounted with hidepid, run btsnap with sudo",
                  id);
        return LIVE_REFUSED;
    }
    uint64_t inner_tid = proc_status_number(status, "NSpid", 10);
    process->own_pid_namespace = inner_tid != 0 && inner_tid != (uint64_t)id;
    if (process->stat.kernel_thread || process->pid == getpid()) {
        error_set(error, "cannot attach to process %d: it is %s", id,
                  process->stat.kernel_thread ? "a kernel thread" : "btsnap itself");
        return LIVE_REFUSED;
    }
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
    process->folder.directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return identify(process, error);
}

struct process *process_open(struct run *run, pid_t id, enum live_result *result,
                             struct error *error)
{
    struct process *process = allocate_zeroed(1, sizeof(*process));
    process->folder = (struct task_folder){-1, spare_descriptors()};
    /* While an exec replaces the main thread, /proc can fail in any way for a moment. */
    for (unsigned attempt = 1; (*result = find(process, id, error)) != LIVE_DONE; attempt++) {
        close_indirect(&process->folder.directory);
        process->folder.directory = -1;
        if (attempt == OPEN_ATTEMPTS || (kill(id, 0) != 0 && errno == ESRCH)) {
            free(process);
            return NULL;
        }
        sleep_nanoseconds(NANOSECONDS_PER_MILLISECOND);
    }
    process->memory = (struct memory){.read = read_memory, .encoding = process->arch->encoding};
    capture_init(&process->capture, run, process->arch, &process->memory);
    return process;
}

void process_close(struct process *process)
{
    if (!process) {
        return;
    }
    for (size_t index = 0; index < process->tasks.count; index++) {
        task_free(process->tasks.items[index]);
    }
    VECTOR_DEINIT(&process->tasks);
    VECTOR_DEINIT(&process->listing);
    map_deinit(&process->task_of_tid);
    capture_deinit(&process->capture);
    arena_deinit(&process->copies);
    interner_deinit(&process->paths);
    buffer_deinit(&process->maps_text);
    close(process->folder.directory);
    free(process);
}

bool process_read_mappings(struct process *process)
{
    struct mappings *mappings = &process->capture.snapshot.mappings;
    uint64_t start = monotonic_nanoseconds();
    if (!read_shared_file(process, "maps", &process->maps_text)) {
        return false;
    }
    buffer_append_char(&process->maps_text, '\0');
    maps_parse(process->maps_text.items, &process->paths, mappings);
    process->modules_changed = maps_module_hash(mappings) != process->module_hash;
    process->maps_stat = process->stat;
    process->maps_time = monotonic_nanoseconds();
    process->maps_cost = process->maps_time - start;
    return true;
}

bool process_read_layout(struct process *process)
{
    interner_clear(&process->paths);
    if (!process_read_mappings(process)) {
        return false;
    }
    process->module_hash = maps_module_hash(&process->capture.snapshot.mappings);
    process->modules_changed = false;
    modules_from_mappings(&process->capture, &process->auxiliary);
    return true;
}

static bool mappings_are_older(const struct process *process, unsigned share)
{
    return monotonic_nanoseconds() - process->maps_time >= process->maps_cost * share;
}

bool process_can_afford_mappings(const struct process *process)
{
    return mappings_are_older(process, MAPS_TIME_SHARE_IN_NEED);
}

bool process_mappings_are_due(const struct process *process)
{
    if (process->stat.virtual_size != process->maps_stat.virtual_size) {
        return process_can_afford_mappings(process);
    }
    /* One library may have replaced another of the same size, but not without page faults. */
    return process->stat.faults != process->maps_stat.faults &&
           mappings_are_older(process, MAPS_TIME_SHARE);
}

/* Once there is a second thread, growing the descriptor table takes milliseconds. */
static void reserve_descriptors(const struct process *process, size_t count)
{
    if (count > 0) {
        size_t wanted =
            min_u64(count, *process->folder.spare_descriptors) + RESERVED_DESCRIPTORS / 2;
        AUTO_CLOSE int lowest = fcntl(process->folder.directory, F_DUPFD_CLOEXEC, 0);
        close(fcntl(lowest, F_DUPFD_CLOEXEC, lowest + (int)wanted));
    }
}

bool process_find_tasks(struct process *process)
{
    proc_list(process->folder.directory, &process->listing);
    size_t before = process->tasks.count;
    for (size_t index = 0; index < process->listing.count; index++) {
        pid_t tid = process->listing.items[index];
        if (!snapshot_options_want_thread(process->capture.run->options, tid)) {
            continue;
        }
        void **slot = map_slot(&process->task_of_tid, (uint64_t)tid);
        if (!*slot) {
            struct task *task = task_new(&process->folder, tid);
            *slot = task;
            VECTOR_PUSH(&process->tasks, task);
        }
    }
    reserve_descriptors(process, (process->tasks.count - before) * TASK_KEPT_FILES);
    return process->tasks.count > before;
}

void process_drop_gone_tasks(struct process *process)
{
    size_t kept = 0;
    for (size_t index = 0; index < process->tasks.count; index++) {
        struct task *task = process->tasks.items[index];
        /* A main thread that has exited stays in the kernel's count. */
        if (task->phase == TASK_GONE && task->tid != process->pid) {
            task_free(task);
        } else {
            process->tasks.items[kept++] = task;
        }
    }
    if (kept == process->tasks.count) {
        return;
    }
    process->tasks.count = kept;
    map_clear(&process->task_of_tid);
    for (size_t index = 0; index < kept; index++) {
        struct task *task = process->tasks.items[index];
        *map_slot(&process->task_of_tid, (uint64_t)task->tid) = task;
    }
}

uint64_t process_count_threads(const struct process *process)
{
    struct stat directory;
    return fstat(process->folder.directory, &directory) == 0
               ? directory.st_nlink - DIRECTORY_OWN_LINKS
               : 0;
}

bool process_knows_all_tasks(const struct process *process)
{
    size_t known = 0;
    for (size_t index = 0; index < process->tasks.count; index++) {
        const struct task *task = process->tasks.items[index];
        known += task->phase != TASK_GONE || task->tid == process->pid;
    }
    return process_count_threads(process) == known;
}

void process_publish_tasks(struct process *process)
{
    struct snapshot *snapshot = &process->capture.snapshot;
    snapshot->threads.count = 0;
    for (size_t index = 0; index < process->tasks.count; index++) {
        const struct task *task = process->tasks.items[index];
        if (task->phase == TASK_GONE || task->phase == TASK_SKIPPED) {
            continue;
        }
        VECTOR_PUSH(&snapshot->threads, task->thread);
        if (task->thread.crashed) {
            struct thread *threads = snapshot->threads.items;
            memmove(threads + 1, threads, (snapshot->threads.count - 1) * sizeof(*threads));
            threads[0] = task->thread;
        }
    }
}
