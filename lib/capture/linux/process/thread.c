#include "capture/linux/process/thread.h"

#include "capture/stack_extent.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TEXT_SIZE = 1024 };

struct live_thread *live_thread_new(const struct thread_folder *folder, pid_t tid)
{
    struct live_thread *thread = allocate_zeroed(1, sizeof(*thread));
    thread->tid = tid;
    thread->folder = folder;
    thread->sleep.tid = (uint64_t)tid;
    thread->record.tid = tid;
    thread->record.name = thread->stat.name;
    for (size_t file = 0; file < THREAD_KEPT_FILES; file++) {
        thread->files[file] = -1;
    }
    return thread;
}

void live_thread_free(struct live_thread *thread)
{
    for (size_t file = 0; file < THREAD_KEPT_FILES; file++) {
        if (thread->files[file] >= 0) {
            close(thread->files[file]);
            ++*thread->folder->spare_descriptors;
        }
    }
    live_thread_close_ring(thread);
    buffer_deinit(&thread->kernel_look.text);
    free(thread);
}

void live_thread_close_ring(struct live_thread *thread)
{
    *thread->folder->spare_descriptors += thread->ring.control != NULL;
    perf_ring_close(&thread->ring);
}

/*
 * Only a stop shows the thread pointer. But glibc keeps the head of its list of robust mutexes in
 * the same block, and the kernel tells where that is.
 */
struct extent live_thread_stack_extent(struct live_thread *thread, const struct capture *capture)
{
    struct thread *record = &thread->record;
    struct extent extent = capture_stack_extent(capture, record);
    if (record->stack_top || record->thread_pointer || !record->registers.known) {
        return extent;
    }
    void *head = NULL;
    size_t size;
    if (!thread->robust_list && syscall(SYS_get_robust_list, thread->tid, &head, &size) == 0) {
        thread->robust_list = (uintptr_t)head;
    }
    return stack_extent_below(capture, record, thread->robust_list);
}

void live_thread_make_room(struct live_thread *thread, struct arena *arena, size_t size)
{
    if (size > thread->copy_capacity) {
        thread->copy = arena_allocate(arena, size);
        thread->copy_capacity = size;
    }
}

static int open_file(const struct live_thread *thread, enum thread_file file)
{
    static const char *const names[] = {[THREAD_CALL] = "syscall",
                                        [THREAD_SCHEDULE] = "schedstat",
                                        [THREAD_STAT] = "stat",
                                        [THREAD_NAME] = "comm"};
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "%d/%s", thread->tid, names[file]);
    return openat(thread->folder->directory, path, O_RDONLY | O_CLOEXEC);
}

/* A file that is kept open is read several times as fast, which shortens the pause. */
static void keep_or_close(struct live_thread *thread, enum thread_file file, int descriptor)
{
    if (file < THREAD_KEPT_FILES && 0 < *thread->folder->spare_descriptors) {
        --*thread->folder->spare_descriptors;
        thread->files[file] = descriptor;
    } else {
        close(descriptor);
    }
}

static bool read_text(struct live_thread *thread, enum thread_file file, char text[TEXT_SIZE])
{
    bool kept = file < THREAD_KEPT_FILES && thread->files[file] >= 0;
    int descriptor = kept ? thread->files[file] : open_file(thread, file);
    if (descriptor < 0) {
        return false;
    }
    ssize_t size = pread(descriptor, text, TEXT_SIZE - 1, 0);
    if (!kept) {
        keep_or_close(thread, file, descriptor);
    }
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

bool live_thread_assume_asleep(struct live_thread *thread)
{
    char text[TEXT_SIZE];
    if (!read_text(thread, THREAD_NAME, text)) {
        return live_thread_read_stat(thread);
    }
    size_t length = min_u64(strlen(text), sizeof(thread->stat.name));
    length -= length > 0; /* the newline */
    memcpy(thread->stat.name, text, length);
    thread->stat.name[length] = '\0';
    thread->stat.state = 'S';
    return true;
}

bool live_thread_read_stat(struct live_thread *thread)
{
    char text[TEXT_SIZE];
    if (!read_text(thread, THREAD_STAT, text) || !proc_parse_stat(text, &thread->stat) ||
        proc_state_is_dead(thread->stat.state)) {
        thread->phase = THREAD_GONE;
        return false;
    }
    return true;
}

static bool is_stopped(const struct live_thread *thread)
{
    return thread->stat.state == 'T' || thread->stat.state == 't';
}

bool live_thread_read_call(struct live_thread *thread)
{
    char text[TEXT_SIZE];
    if (!thread->folder->hides_calls && read_text(thread, THREAD_CALL, text) &&
        proc_parse_call(text, &thread->call) && (!thread->call.blocked || thread->call.pc != 0)) {
        /* The stop that it was in may have ended, and this call be a new one. */
        return !is_stopped(thread) || live_thread_read_stat(thread);
    }
    /* If it still lives, an attempt to stop it shows whether btsnap has lost the right to look. */
    thread->call = (struct proc_call){.number = PROC_NO_CALL};
    return live_thread_read_stat(thread);
}

static uint64_t count_departures(const char *status)
{
    return proc_status_number(status, "voluntary_ctxt_switches", 10) +
           proc_status_number(status, "nonvoluntary_ctxt_switches", 10);
}

struct thread_schedule live_thread_read_schedule(struct live_thread *thread)
{
    /* `schedstat` has the time run, the time spent waiting, and the switches onto a processor. */
    char text[TEXT_SIZE];
    const char *last = read_text(thread, THREAD_SCHEDULE, text) ? strrchr(text, ' ') : NULL;
    uint64_t arrivals = last ? strtoull(last, NULL, 10) : 0;
    if (arrivals > 0) {
        return (struct thread_schedule){arrivals, strtoull(text, NULL, 10)};
    }
    /* Without `schedstat`, count the switches off a processor, and one more if it is runnable. */
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    proc_read(thread->tid, "status", &contents);
    const char *status = buffer_string(&contents);
    bool runnable = strstr(status, "\nState:\tR") != NULL;
    return (struct thread_schedule){count_departures(status) + runnable, 0};
}

bool live_thread_is_still(struct live_thread *thread)
{
    return thread->switches != 0 && live_thread_read_schedule(thread).switches == thread->switches;
}

static const char *call_name(const struct proc_call *call, const struct arch *arch)
{
    return call->number == PROC_NO_CALL ? NULL : arch_syscall_name(arch, (uint64_t)call->number);
}

bool live_thread_is_asleep(const struct live_thread *thread)
{
    return thread->folder->hides_calls ? thread->stat.state != 'R' : thread->call.blocked;
}

struct system_call system_call_of(const struct proc_call *shown, const struct arch *arch)
{
    struct system_call call = {call_name(shown, arch), (uint64_t)shown->number, {0}};
    memcpy(call.arguments, shown->arguments, sizeof(call.arguments));
    return call;
}

struct system_call live_thread_call(const struct live_thread *thread, const struct arch *arch)
{
    return system_call_of(&thread->call, arch);
}

enum stop_effect live_thread_stop_effect(const struct live_thread *thread, const struct arch *arch)
{
    /* A thread that is already stopped cannot be disturbed any further. */
    if (!thread->call.blocked || is_stopped(thread)) {
        return STOP_HARMLESS;
    }
    return thread->call.number == PROC_NO_CALL
               ? STOP_DEFERRED
               : call_stop_effect(call_name(&thread->call, arch), thread->call.arguments);
}

bool live_thread_was_blocked(const struct live_thread *thread, const struct arch *arch)
{
    return thread->call.blocked &&
           (!thread->was_stopped ||
            thread->call.sp == registers_get(&thread->record.registers, arch->sp));
}

void live_thread_use_call(struct live_thread *thread, const struct arch *arch)
{
    struct thread *record = &thread->record;
    const struct linux_registers *layout = &arch->linux_registers;
    record->registers = (struct registers){0};
    record->syscall = call_name(&thread->call, arch);
    memcpy(record->syscall_arguments, thread->call.arguments, sizeof(record->syscall_arguments));
    if (!thread->call.blocked) {
        return;
    }
    registers_set(&record->registers, arch->sp, thread->call.sp);
    registers_set(&record->registers, arch->pc, thread->call.pc);
    if (thread->call.number == PROC_NO_CALL) {
        return;
    }
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        for (size_t index = 0; index < SYSCALL_ARGUMENT_COUNT; index++) {
            uint8_t word = layout->syscall_arguments[index];
            if (word != REGISTER_NONE && word == layout->word_of_slot[slot]) {
                registers_set(&record->registers, slot, thread->call.arguments[index]);
            }
        }
    }
}
