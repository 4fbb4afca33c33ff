/* A live process's memory, and its mappings. */
#include "capture/linux/process/module_check.h"
#include "capture/linux/process/recover.h"
#include "capture/maps.h"

#include <errno.h>
#include <sys/uio.h>

enum {
    /* Reading the mappings takes a lock that the target needs: spend this share of the time. */
    MAPS_TIME_SHARE = 200,
    MAPS_TIME_SHARE_IN_NEED = 20,
    READER_ATTEMPTS = 4,
    STACKS_PER_READ = 64,
    PIECES_PER_READ = 256,
};

bool process_choose_reader(struct process *process)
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

/* Stops at the first byte that cannot be read, and returns how many came before it. */
static size_t read_pieces(struct process *process, const struct iovec *local,
                          const struct iovec *remote, size_t count)
{
    for (unsigned attempt = 0; attempt < READER_ATTEMPTS; attempt++) {
        ssize_t done = process_vm_readv(process->reader, local, count, remote, count, 0);
        if (done >= 0) {
            return (size_t)done;
        }
        if (errno != ESRCH || !process_choose_reader(process)) {
            break;
        }
    }
    return 0;
}

size_t process_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
    struct iovec remote = tracee_remote_piece(address, size);
    return read_pieces(process, &(struct iovec){buffer, size}, &remote, 1);
}

void process_read_stacks(struct process *process, struct live_thread *const *threads, size_t count)
{
    for (size_t next = 0; next < count;) {
        struct iovec local[STACKS_PER_READ];
        struct iovec remote[STACKS_PER_READ];
        size_t batch = min_u64(count - next, STACKS_PER_READ);
        for (size_t index = 0; index < batch; index++) {
            const struct live_thread *thread = threads[next + index];
            local[index] = (struct iovec){thread->copy, thread->copy_size};
            remote[index] = tracee_remote_piece(thread->copy_address, thread->copy_size);
        }
        size_t done = read_pieces(process, local, remote, batch);
        size_t end = next + batch;
        for (; next < end && done >= threads[next]->copy_size; next++) {
            done -= threads[next]->copy_size;
        }
        /* Retry the short one by itself: the kernel also caps the size of one call. */
        if (next < end) {
            struct live_thread *thread = threads[next++];
            thread->copy_size =
                process_read(process, thread->copy_address, thread->copy, thread->copy_size);
        }
    }
}

static bool touches_device(const struct mappings *mappings, uint64_t address, size_t size)
{
    for (size_t index = maps_first_ending_after(mappings, address);
         index < mappings->count && mappings->items[index].start < address + size; index++) {
        if (mappings->items[index].flags & MAPPING_DEVICE) {
            return true;
        }
    }
    return false;
}

enum memory_status process_read_memory(struct memory *memory, uint64_t address, void *buffer,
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

size_t process_read_pieces(struct memory *memory, const struct memory_piece *pieces, size_t count)
{
    struct process *process = CONTAINER_OF(memory, struct process, memory);
    const struct mappings *mappings = &process->capture.snapshot.mappings;
    for (size_t next = 0;;) {
        struct iovec local[PIECES_PER_READ];
        struct iovec remote[PIECES_PER_READ];
        size_t batch = 0;
        for (const struct memory_piece *piece = pieces + next;
             batch < min_u64(count - next, PIECES_PER_READ) &&
             !touches_device(mappings, piece->address, piece->size);
             piece++) {
            local[batch] = (struct iovec){piece->buffer, piece->size};
            remote[batch++] = tracee_remote_piece(piece->address, piece->size);
        }
        size_t done = batch > 0 ? read_pieces(process, local, remote, batch) : 0;
        size_t end = next + batch;
        for (; next < end && done >= pieces[next].size; next++) {
            done -= pieces[next].size;
        }
        if (next < end || batch < PIECES_PER_READ) {
            return next;
        }
    }
}

/* For the files that describe the address space. */
static bool read_shared_file(struct process *process, const char *name, struct buffer *contents)
{
    for (unsigned attempt = 0; attempt < READER_ATTEMPTS; attempt++) {
        if (proc_read(process->reader, name, contents) && contents->count > 0) {
            return true;
        }
        if (!process_choose_reader(process)) {
            break;
        }
    }
    return false;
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
    module_check_prepare(process);
    recover_forget(process);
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
