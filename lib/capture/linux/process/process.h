/* A live process: its memory, its layout and its threads, kept from one snapshot to the next. */
#pragma once

#include "capture/linux/live.h"
#include "capture/linux/process/thread.h"
#include "capture/modules.h"

enum { PROCESS_RANDOM_SIZE = 16 };

/* A module that dlclose could unload: see module_check.h. */
struct checked_library {
    uint64_t start, end;
    struct extent first_mapping;
    uint64_t hash; /* of its first bytes */
    const char *path;
    bool has_build_id;
    uint64_t check_time; /* zero before the first */
};

/* For --running: see sample/profile.h. */
struct process_profile {
    size_t ring_count;
    bool is_refused, excludes_kernel, is_coarse;
    bool has_new_code, has_replaced_code; /* as the rings report */
    bool has_backlog;                     /* samples are waiting for a snapshot */
    bool depends_on_ticks;                /* a missed tick may have cost a sample */
};

struct process {
    pid_t pid;
    pid_t reader; /* a living thread: once the main one has exited, its /proc files are empty */
    const struct arch *arch;
    struct memory memory;
    struct capture capture;
    struct proc_stat stat;
    bool own_pid_namespace;
    bool has_lasting_tracer; /* of another run: its sleeping threads are read without a stop */
    bool signature_mask_read;
    uint64_t signature_mask;

    struct auxiliary_vector auxiliary;
    uint8_t random[PROCESS_RANDOM_SIZE]; /* AT_RANDOM's bytes, which each exec draws anew */
    struct buffer maps_text;
    struct interner paths;
    uint64_t module_hash;       /* of the mappings that the snapshot's modules came from */
    struct proc_stat maps_stat; /* as it was when the mappings were read */
    uint64_t maps_time, maps_cost;

    VECTOR(struct checked_library) libraries;
    struct recovery *recovery; /* see recover.h */
    struct process_profile profile;

    struct thread_folder folder;
    struct pid_list listing;
    VECTOR(struct live_thread *) threads;
    struct map thread_of_tid;

    /* For the snapshot under way. */
    const struct live_crash *crash;
    struct arena copies;
    bool modules_changed;       /* since the snapshot began */
    bool has_replaced_module;   /* and one that a stack points into is no longer there */
    uint64_t astray_retries;    /* see module_check.c */
    bool reads_layout_in_pause; /* the last resort when they keep being replaced */
    pid_t refused;              /* a thread that could not be seized */
    int refusal_error;          /* the errno of that, or of the first read */
    bool is_rolling;            /* one thread is stopped at a time */
    /* Its processor time before the threads' calls were read, if they were all blocked; or zero. */
    uint64_t idle_time;
    /* See guard.h. */
    bool starts_children, has_fragile_calls, guards_attached;
    uint64_t child_start_time; /* the latest of its threads' */
    struct live_thread *last_stopped;
    uint64_t time_on_stuck; /* spent waiting for threads that did not stop */
};

/* The loop must not add or remove threads. */
#define FOR_EACH_THREAD(thread, process)                                                           \
    for (struct live_thread * (thread) = NULL, **next = (process)->threads.items;                  \
         next && next < (process)->threads.items + (process)->threads.count && ((thread) = *next); \
         next++)

/* `id` is any of its threads. On failure returns NULL, and sets `result` and `error`. */
struct process *process_open(struct run *run, pid_t id, enum live_result *result,
                             struct error *error);
void process_close(struct process *process);
/* Sets `error` after something failed: the process has exited, or is closed to btsnap. */
enum live_result process_failure(struct process *process, pid_t tid, struct error *error);
/* False once it has exited or called exec. */
bool process_is_same_program(struct process *process);

/* The processor time of all its threads, as of the last time that each was switched out. */
uint64_t process_read_run_time(const struct process *process);

/* Makes a living thread the `reader`. False if there is none. */
bool process_choose_reader(struct process *process);
/* The `read_pieces` and `read` callbacks of its `memory`. */
size_t process_read_pieces(struct memory *memory, const struct memory_piece *pieces, size_t count);
enum memory_status process_read_memory(struct memory *memory, uint64_t address, void *buffer,
                                       size_t size);
/* Reads as much as it can from the start, with no check for devices, and returns the size. */
size_t process_read(struct process *process, uint64_t address, void *buffer, size_t size);

/* Fills each thread's `copy` in the same way, and shortens its `copy_size` to what was read. */
void process_read_stacks(struct process *process, struct live_thread *const *threads, size_t count);

/* Reads the mappings into the snapshot. Sets `modules_changed` if its modules no longer fit. */
bool process_read_mappings(struct process *process);
/* The same for a new full snapshot, with its modules. */
bool process_read_layout(struct process *process);
/* Whether enough time has passed since the mappings were last read to read them again. */
bool process_can_afford_mappings(const struct process *process);
/* Whether `stat` suggests that the mappings have changed, and it is time to read them again. */
bool process_mappings_are_due(const struct process *process);

/* How many more files threads may keep open. Shared by all processes, as the limit is. */
atomic_long *process_spare_descriptors(void);
/* Adds the wanted threads that are not yet listed, and returns whether there were any. */
bool process_find_threads(struct process *process);
void process_drop_gone_threads(struct process *process);
uint64_t process_count_threads(const struct process *process);
/* Whether the kernel counts as many threads as are listed, so that none is new. */
bool process_knows_all_threads(const struct process *process);
/* Replaces the snapshot's threads with the `record` of each one that is not gone or skipped. */
void process_publish_threads(struct process *process);
