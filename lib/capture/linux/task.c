#include "capture/linux/task.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { TEXT_SIZE = 1024 };

struct live_thread *task_new(const struct task_folder *folder, pid_t tid)
{
    struct live_thread *task = allocate_zeroed(1, sizeof(*task));
    task->tid = tid;
    task->folder = folder;
    task->thread.tid = tid;
    task->thread.name = task->stat.name;
    for (size_t file = 0; file < TASK_KEPT_FILES; file++) {
        task->files[file] = -1;
    }
    return task;
}

void task_free(struct live_thread *task)
{
    for (size_t file = 0; file < TASK_KEPT_FILES; file++) {
        if (task->files[file] >= 0) {
            close(task->files[file]);
            ++*task->folder->spare_descriptors;
        }
    }
    free(task);
}

void task_make_room(struct live_thread *task, struct arena *arena, size_t size)
{
    if (size > task->copy_capacity) {
        task->copy = arena_allocate(arena, size);
        task->copy_capacity = size;
    }
}

static int open_file(const struct live_thread *task, enum task_file file)
{
    static const char *const names[] = {[TASK_CALL] = "syscall",
                                        [TASK_SCHEDULE] = "schedstat",
                                        [TASK_STAT] = "stat",
                                        [TASK_NAME] = "comm"};
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "%d/%s", task->tid, names[file]);
    return openat(task->folder->directory, path, O_RDONLY | O_CLOEXEC);
}

/* A file that is kept open is read several times as fast, which shortens the pause. */
static void keep_or_close(struct live_thread *task, enum task_file file, int descriptor)
{
    if (file < TASK_KEPT_FILES && 0 < *task->folder->spare_descriptors) {
        --*task->folder->spare_descriptors;
        task->files[file] = descriptor;
    } else {
        close(descriptor);
    }
}

static bool read_text(struct live_thread *task, enum task_file file, char text[TEXT_SIZE])
{
    bool kept = file < TASK_KEPT_FILES && task->files[file] >= 0;
    int descriptor = kept ? task->files[file] : open_file(task, file);
    if (descriptor < 0) {
        return false;
    }
    ssize_t size = pread(descriptor, text, TEXT_SIZE - 1, 0);
    if (!kept) {
        keep_or_close(task, file, descriptor);
    }
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

bool task_assume_asleep(struct live_thread *task)
{
    char text[TEXT_SIZE];
    if (!read_text(task, TASK_NAME, text)) {
        return task_read_stat(task);
    }
    size_t length = min_u64(strlen(text), sizeof(task->stat.name));
    length -= length > 0; /* the newline */
    memcpy(task->stat.name, text, length);
    task->stat.name[length] = '\0';
    task->stat.state = 'S';
    return true;
}

bool task_read_stat(struct live_thread *task)
{
    char text[TEXT_SIZE];
    if (!read_text(task, TASK_STAT, text) || !proc_parse_stat(text, &task->stat) ||
        proc_state_is_dead(task->stat.state)) {
        task->phase = TASK_GONE;
        return false;
    }
    return true;
}

bool task_read_call(struct live_thread *task)
{
    char text[TEXT_SIZE];
    if (read_text(task, TASK_CALL, text) && proc_parse_call(text, &task->call) &&
        (!task->call.blocked || task->call.pc != 0)) {
        return true;
    }
    /* If it still lives, an attempt to stop it shows whether btsnap has lost the right to look. */
    task->call = (struct proc_call){.number = PROC_NO_CALL};
    return task_read_stat(task);
}

static uint64_t read_status_number(const struct live_thread *task, const char *key)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    return proc_read(task->tid, "status", &text) ? proc_status_number(buffer_string(&text), key, 10)
                                                 : 0;
}

static uint64_t count_departures(const char *status)
{
    return proc_status_number(status, "voluntary_ctxt_switches", 10) +
           proc_status_number(status, "nonvoluntary_ctxt_switches", 10);
}

struct task_schedule task_read_schedule(struct live_thread *task)
{
    /* RUN-TIME WAIT-TIME ARRIVALS */
    char text[TEXT_SIZE];
    const char *last = read_text(task, TASK_SCHEDULE, text) ? strrchr(text, ' ') : NULL;
    uint64_t arrivals = last ? strtoull(last, NULL, 10) : 0;
    if (arrivals > 0) {
        return (struct task_schedule){arrivals, strtoull(text, NULL, 10)};
    }
    /* Without scheduler statistics, take a runnable thread to have arrived. */
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    proc_read(task->tid, "status", &contents);
    const char *status = buffer_string(&contents);
    bool runnable = strstr(status, "\nState:\tR") != NULL;
    return (struct task_schedule){count_departures(status) + runnable, 0};
}

bool task_is_on_processor(const struct live_thread *task, struct task_schedule schedule)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};
    return proc_read(task->tid, "status", &status) &&
           count_departures(buffer_string(&status)) + 1 == schedule.switches;
}

bool task_is_still(struct live_thread *task)
{
    return task->switches != 0 && task_read_schedule(task).switches == task->switches;
}

uint64_t task_read_sleeps(const struct live_thread *task)
{
    return read_status_number(task, "voluntary_ctxt_switches");
}

pid_t task_read_inner_tid(const struct live_thread *task)
{
    return (pid_t)read_status_number(task, "NSpid");
}

static const char *call_name(const struct live_thread *task, const struct arch *arch)
{
    int64_t number = task->call.number;
    return number == PROC_NO_CALL ? NULL : arch_syscall_name(arch, (uint64_t)number);
}

enum stop_effect task_stop_effect(const struct live_thread *task, const struct arch *arch)
{
    /* To a stopped thread, whatever a stop does has been done. */
    if (!task->call.blocked || task->stat.state == 'T' || task->stat.state == 't') {
        return STOP_HARMLESS;
    }
    return task->call.number == PROC_NO_CALL
               ? STOP_DEFERRED
               : call_stop_effect(call_name(task, arch), task->call.arguments);
}

void task_use_call(struct live_thread *task, const struct arch *arch)
{
    struct thread *thread = &task->thread;
    const struct linux_registers *layout = &arch->linux_registers;
    thread->registers = (struct registers){0};
    thread->syscall = call_name(task, arch);
    memcpy(thread->syscall_arguments, task->call.arguments, sizeof(thread->syscall_arguments));
    if (!task->call.blocked) {
        return;
    }
    registers_set(&thread->registers, arch->sp, task->call.sp);
    registers_set(&thread->registers, arch->pc, task->call.pc);
    if (task->call.number == PROC_NO_CALL) {
        return;
    }
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        for (size_t index = 0; index < SYSCALL_ARGUMENT_COUNT; index++) {
            uint8_t word = layout->syscall_arguments[index];
            if (word != REGISTER_NONE && word == layout->word_of_slot[slot]) {
                registers_set(&thread->registers, slot, task->call.arguments[index]);
            }
        }
    }
}
