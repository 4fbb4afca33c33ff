#include "capture/perf/process_table.h"

enum {
    /* A batch is a full snapshot and its deltas, which a reader holds together. */
    BATCH_SAMPLE_LIMIT = 1000,
    WAITING_SIZE_LIMIT = 16 * MIB,
    /* Each fork copies its parent's mappings, so a small file could ask for any amount. */
    INHERITED_MAPPING_LIMIT = 8 * 1024 * 1024,
};

/* No record names the idle threads, whose ids are all zero. */
#define IDLE_NAME ((struct thread_name){"swapper"})

static void write_samples(struct process_table *table, struct recorded_process *process)
{
    table->waiting_size -= process->waiting_size;
    process->waiting_size = 0;
    batch_write(table->batch, process);
}

void process_table_write_all(struct process_table *table)
{
    for (size_t i = 0; i < table->processes.count; i++) {
        write_samples(table, table->processes.items[i]);
    }
}

void process_table_add_sample(struct process_table *table, struct recorded_process *process,
                              const struct walked_sample *sample, size_t size)
{
    VECTOR_PUSH(&process->samples, *sample);
    process->waiting_size += size + sizeof(*sample);
    table->waiting_size += size + sizeof(*sample);
    if (process->samples.count == BATCH_SAMPLE_LIMIT) {
        write_samples(table, process);
    } else if (table->waiting_size > WAITING_SIZE_LIMIT) {
        process_table_write_all(table);
    }
}

static struct recorded_process *add_process(struct process_table *table, uint32_t pid)
{
    struct recorded_process *process = allocate_zeroed(1, sizeof(*process));
    process->pid = pid;
    process->index = table->processes.count;
    process->space.files = table->files;
    process->command = pid == 0 ? IDLE_NAME : process->command;
    VECTOR_PUSH(&table->processes, process);
    *map_slot(&table->by_pid, pid) = process;
    return process;
}

static void free_process(struct recorded_process *process)
{
    address_space_deinit(&process->space);
    VECTOR_DEINIT(&process->samples);
    arena_deinit(&process->frames);
    free(process);
}

static void leave_process(struct process_table *table, struct recorded_process *process)
{
    if (--process->thread_count > 0) {
        return;
    }
    write_samples(table, process);
    void **slot = map_slot(&table->by_pid, process->pid);
    *slot = *slot == process ? NULL : *slot;
    struct recorded_process *last = table->processes.items[--table->processes.count];
    table->processes.items[process->index] = last;
    last->index = process->index;
    table->inherited_count -= process->inherited_count;
    free_process(process);
}

void process_table_deinit(struct process_table *table)
{
    for (size_t i = 0; i < table->processes.count; i++) {
        free_process(table->processes.items[i]);
    }
    VECTOR_DEINIT(&table->processes);
    map_deinit(&table->by_pid);
    map_deinit(&table->by_tid);
    arena_deinit(&table->threads);
}

/* A thread's entry serves each later thread with its id. */
static struct recorded_thread *start_thread(struct process_table *table, uint32_t tid,
                                            struct recorded_process *process)
{
    void **slot = map_slot(&table->by_tid, tid);
    struct recorded_thread *thread = *slot =
        *slot ? *slot : ARENA_NEW(&table->threads, struct recorded_thread, 1);
    process->thread_count++;
    if (thread->process) {
        leave_process(table, thread->process);
    }
    *thread = (struct recorded_thread){.process = process};
    thread->name = tid == 0 ? IDLE_NAME : thread->name;
    return thread;
}

static struct recorded_process *find_process(struct process_table *table, uint32_t pid)
{
    struct recorded_process *process = map_get(&table->by_pid, pid);
    return process ? process : add_process(table, pid);
}

struct recorded_thread *process_table_thread(struct process_table *table, struct task_ids ids)
{
    struct recorded_thread *thread = map_get(&table->by_tid, ids.tid);
    return thread && thread->process && thread->process->pid == ids.pid
               ? thread
               : start_thread(table, ids.tid, find_process(table, ids.pid));
}

void process_table_fork(struct process_table *table, struct task_ids child, struct task_ids parent,
                        bool is_real, uint64_t time)
{
    const struct recorded_thread *creator = map_get(&table->by_tid, parent.tid);
    creator = is_real && creator && creator->process ? creator : NULL;
    struct thread_name name = creator ? creator->name : (struct thread_name){0};
    if (child.pid != child.tid) {
        start_thread(table, child.tid, find_process(table, child.pid))->name = name;
        return;
    }
    struct recorded_process *process = add_process(table, child.pid);
    process->parent_pid = parent.pid;
    process->start_time = is_real ? time : 0;
    process->command = name;
    if (creator && table->inherited_count < INHERITED_MAPPING_LIMIT) {
        address_space_inherit(&process->space, &creator->process->space);
        process->inherited_count = process->space.layout.mappings.count;
        table->inherited_count += process->inherited_count;
    }
    start_thread(table, child.tid, process)->name = name;
}

void process_table_exec(struct process_table *table, struct task_ids ids, uint64_t time)
{
    struct recorded_thread *thread = process_table_thread(table, ids);
    struct recorded_process *process = thread->process;
    /* If another thread called it, the main one has exited, and that one takes its id. */
    thread->exit_number = 0;
    write_samples(table, process);
    address_space_deinit(&process->space);
    process->space = (struct address_space){.files = table->files};
    process->written_count = 0;
    process->start_time = time;
}

void process_table_rename(struct process_table *table, struct task_ids ids, const char *name)
{
    struct recorded_thread *thread = process_table_thread(table, ids);
    thread->name = (struct thread_name){0};
    memcpy(thread->name.text, name, strnlen(name, THREAD_NAME_SIZE));
    thread->process->command = ids.tid == ids.pid ? thread->name : thread->process->command;
}

void process_table_map(struct process_table *table, struct task_ids ids,
                       const struct mapping *mapping)
{
    struct recorded_process *process = process_table_thread(table, ids)->process;
    if (address_space_is_upset_by(&process->space, mapping)) {
        write_samples(table, process);
        address_space_forget(&process->space);
    }
    address_space_map(&process->space, mapping);
}

void process_table_exit(struct process_table *table, struct task_ids ids)
{
    struct recorded_thread *thread = process_table_thread(table, ids);
    thread->exit_number = ++table->exit_count;
    struct recorded_thread **place = &table->exited[table->exit_count % EXITED_THREADS_KEPT];
    struct recorded_thread *oldest = *place;
    *place = thread;
    if (oldest && oldest->exit_number + EXITED_THREADS_KEPT == table->exit_count &&
        oldest->exit_number != 0) {
        leave_process(table, oldest->process);
        *oldest = (struct recorded_thread){0};
    }
}
