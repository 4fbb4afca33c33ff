/* The processes and threads of a recording, through fork, exec, mmap and exit. */
#pragma once

#include "capture/perf/batch.h"

/* A thread is still sampled for a moment after its exit is recorded, so the latest are kept. */
enum { EXITED_THREADS_KEPT = 128 };

struct recorded_thread {
    struct recorded_process *process; /* NULL once it is forgotten */
    struct thread_name name;
    uint64_t exit_number; /* from 1; zero while it lives */
};

/* Zero, with the first two set, is a valid empty table. */
struct process_table {
    struct mapped_files *files;
    struct batch_writer *batch;
    VECTOR(struct recorded_process *) processes;
    struct map by_pid, by_tid;
    struct arena threads;
    struct recorded_thread *exited[EXITED_THREADS_KEPT];
    uint64_t exit_count;
    size_t inherited_count; /* over all its processes */
    size_t waiting_size;    /* of the samples that are not yet written */
};

struct task_ids {
    uint32_t pid, tid;
};

/* Drops any samples that were not written. */
void process_table_deinit(struct process_table *table);

/* Adds it if it is new. */
struct recorded_thread *process_table_thread(struct process_table *table, struct task_ids ids);
/* `is_real` is false where perf only describes what was running already. */
void process_table_fork(struct process_table *table, struct task_ids child, struct task_ids parent,
                        bool is_real, uint64_t time);
void process_table_exec(struct process_table *table, struct task_ids ids, uint64_t time);
void process_table_rename(struct process_table *table, struct task_ids ids, const char *name);
void process_table_map(struct process_table *table, struct task_ids ids,
                       const struct mapping *mapping);
void process_table_exit(struct process_table *table, struct task_ids ids);

/* Its frames must be in the process's arena, where they took `size` bytes. */
void process_table_add_sample(struct process_table *table, struct recorded_process *process,
                              const struct walked_sample *sample, size_t size);
void process_table_write_all(struct process_table *table);
