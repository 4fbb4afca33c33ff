#include "task.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { TEXT_SIZE = 1024 };

struct task *task_new(const struct task_folder *folder, pid_t tid)
{
    struct task *task = allocate_zeroed(1, sizeof(*task));
    task->tid = tid;
    task->folder = folder;
    task->thread.tid = tid;
    task->thread.name = task->stat.name;
    for (size_t file = 0; file < TASK_KEPT_FILES; file++) {
        task->files[file] = -1;
    }
    return task;
}

void task_free(struct task *task)
{
    for (size_t file = 0; file < TASK_KEPT_FILES; file++) {
        if (task->files[file] >= 0) {
            close(task->files[file]);
            ++*task->folder->spare_descriptors;
        }
    }
    free(task);
}

/* A file that is kept open is read several times as fast, which shortens the pause. */
static bool read_text(struct task *task, enum task_file file, char text[TEXT_SIZE])
{
    static const char *const names[] = {[TASK_CALL] = "syscall",
                                        [TASK_SCHEDULE] = "schedstat",
                                        [TASK_STAT] = "stat",
                                        [TASK_NAME] = "comm"};
    bool kept = file < TASK_KEPT_FILES && task->files[file] >= 0;
    int descriptor;
    if (kept) {
        descriptor = task->files[file];
    } else {
        char path[PROC_PATH_SIZE];
        snprintf(path, sizeof(path), "%d/%s", task->tid, names[file]);
        descriptor = openat(task->folder->directory, path, O_RDONLY | O_CLOEXEC);
    }
    if (descriptor < 0) {
        return false;
    }
    ssize_t size = pread(descriptor, text, TEXT_SIZE - 1, 0);
    if (!kept && file<TASK_KEPT_FILES && * task->folder->spare_descriptors> 0) {
        --*task->folder->spare_descriptors;
        task->files[file] = descriptor;
    } else if (!kept) {
        close(descriptor);
    }
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

bool task_assume_asleep(struct task *task)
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

bool task_read_stat(struct task *task)
{
    char text[TEXT_SIZE];
    if (!read_text(task, TASK_STAT, text) || !proc_parse_stat(text, &task->stat) ||
        proc_state_is_dead(task->stat.state)) {
        task->phase = TASK_GONE;
        return false;
    }
    return true;
}

bool task_read_call(struct task *task)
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

static uint64_t read_status_number(const struct task *task, const char *key)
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

struct task_schedule task_read_schedule(struct task *task)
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

bool task_is_on_processor(const struct task *task, struct task_schedule schedule)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};
    return proc_read(task->tid, "status", &status) &&
           count_departures(buffer_string(&status)) + 1 == schedule.switches;
}

bool task_is_still(struct task *task)
{
    return task->switches != 0 && task_read_schedule(task).switches == task->switches;
}

uint64_t task_read_sleeps(const struct task *task)
{
    return read_status_number(task, "voluntary_ctxt_switches");
}

pid_t task_read_inner_tid(const struct task *task)
{
    return (pid_t)read_status_number(task, "NSpid");
}

static const char *call_name(const struct task *task, const struct arch *arch)
{
    int64_t number = task->call.number;
    return number == PROC_NO_CALL ? NULL : arch_syscall_name(arch, (uint64_t)number);
}

enum stop_effect task_stop_effect(const struct task *task, const struct arch *arch)
{
    /* To a stopped thread, whatever a stop does has been done. */
    if (!task->call.blocked || task->stat.state == 'T' || task->stat.state == 't') {
        return STOP_HARMLESS;
    }
    return task->call.number == PROC_NO_CALL
               ? STOP_DEFERRED
               : call_stop_effect(call_name(task, arch), task->call.arguments);
}

void task_use_call(struct task *task, const struct arch *arch)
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

/* Of the `size` bytes from sp up; zero if the copy lacks them. */
static uint64_t hash_stack(const struct task *task, uint64_t sp, uint64_t size)
{
    uint64_t offset = sp - task->copy_address;
    if (offset > task->copy_size || size > task->copy_size - offset) {
        return 0;
    }
    return bytes_hash((struct bytes){task->copy + offset, size});
}

void task_remember(struct task *task)
{
    const struct thread *thread = &task->thread;
    task->memory = (struct task_memory){0};
    if (!thread->syscall || thread->stack.count == 0) {
        return;
    }
    /* Above the outermost frame lies thread-local storage, which the kernel writes to. */
    uint64_t sp = thread->stack.frames[0].sp;
    uint64_t outermost = thread->stack.frames[thread->stack.count - 1].sp;
    uint64_t size = min_u64(outermost - sp, task->copy_address + task->copy_size - sp);
    uint64_t hash = hash_stack(task, sp, size);
    if (hash != 0) {
        task->memory = (struct task_memory){thread->registers, thread->syscall, size, hash};
    }
}

bool task_is_where_it_was(const struct task *task, const struct arch *arch)
{
    /* Some kernels move pc back onto the call's instruction before the stop. */
    enum { LONGEST_CALL_INSTRUCTION = 4 };
    const struct registers *registers = &task->memory.registers;
    return task->memory.stack_size > 0 && task->call.blocked &&
           task->call.sp == registers_get(registers, arch->sp) &&
           task->call.pc - registers_get(registers, arch->pc) <= LONGEST_CALL_INSTRUCTION;
}

void task_recall(struct task *task, const struct arch *arch)
{
    const struct task_memory *memory = &task->memory;
    task->remembered = task_is_where_it_was(task, arch) &&
                       hash_stack(task, task->call.sp, memory->stack_size) == memory->stack_hash;
    if (!task->remembered) {
        return;
    }
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        bool preserved = (arch->callee_saved & REGISTER_BIT(slot)) || slot == arch->link;
        if (preserved && registers_has(&memory->registers, slot) &&
            !registers_has(&task->thread.registers, slot)) {
            registers_set(&task->thread.registers, slot, memory->registers.values[slot]);
        }
    }
    task->thread.syscall = memory->syscall;
}
