/* One thread of a live process: what /proc says of it, and what a snapshot has learnt so far. */
#pragma once

#include "capture/linux/calls.h"
#include "capture/linux/tracee.h"

#include <stdatomic.h>

enum task_file {
    TASK_CALL,
    TASK_SCHEDULE,
    TASK_KEPT_FILES,
    TASK_STAT = TASK_KEPT_FILES,
    TASK_NAME,
};

enum task_phase {
    TASK_UNSEEN,      /* nothing of it is in this snapshot yet */
    TASK_BLOCKED,     /* to be read without a stop */
    TASK_SIGHTED,     /* the same, and it has its call and its count of switches */
    TASK_INTERRUPTED, /* told to stop */
    TASK_STOPPED,
    TASK_COPIED,  /* it has registers and a stack copy, or never will */
    TASK_WALKED,  /* done */
    TASK_SKIPPED, /* left out of this snapshot */
    TASK_GONE,
};

/* What a stop in a blocked call showed. It holds while the thread is there with the same stack. */
struct task_memory {
    struct registers registers;
    const char *syscall;
    uint64_t stack_size, stack_hash; /* the size is zero when nothing is remembered */
};

struct task_schedule {
    uint64_t switches; /* how often it has been given a processor */
    uint64_t run_time; /* as of the scheduler's last tick */
};

/* The directory that a process's tasks share, and how many more files they may keep open. */
struct task_folder {
    int directory;
    atomic_long *spare_descriptors;
};

struct live_thread {
    pid_t tid;
    const struct task_folder *folder;
    int files[TASK_KEPT_FILES]; /* negative when closed */

    struct proc_stat stat;
    struct proc_call call;
    uint64_t switches; /* the count when it was last read without a stop; zero after a stop */

    enum task_phase phase;
    struct thread thread;
    uint64_t seen_time; /* when its registers were read */
    bool was_stopped;   /* `thread` has all the registers */
    bool remembered;    /* `thread` has those of `memory` */
    bool seized;        /* by this capture, which must release it */
    bool elusive;       /* it moves data, and was not seen to be between transfers */
    bool stuck;         /* it did not stop in time */
    struct tracee_stop stop;
    uint64_t copy_address;
    uint8_t *copy;
    size_t copy_size, copy_capacity;

    struct task_memory memory;
    /* Its count of sleeps once it is back in the last call that a stop made it repeat. */
    uint64_t repeated_sleep;
    bool surveyed;      /* in this snapshot or an earlier one */
    unsigned suspicion; /* of a transfer: how many more watches must find none */
};

struct live_thread *task_new(const struct task_folder *folder, pid_t tid);
void task_free(struct live_thread *task);
/* For a stack copy of `size` bytes. */
void task_make_room(struct live_thread *task, struct arena *arena, size_t size);

/* These three return false, and set TASK_GONE, if the thread has exited. */
bool task_read_stat(struct live_thread *task);
bool task_read_call(struct live_thread *task);
/* Reads just the name, which takes the kernel a fraction of the time that `stat` does. */
bool task_assume_asleep(struct live_thread *task);
/* Zeros if it has exited. */
struct task_schedule task_read_schedule(struct live_thread *task);
/* Whether it has not left the processor since it arrived as `schedule` counts. */
bool task_is_on_processor(const struct live_thread *task, struct task_schedule schedule);
/* Whether a thread that was read without a stop has not run since. */
bool task_is_still(struct live_thread *task);
/* How often it has blocked or stopped. */
uint64_t task_read_sleeps(const struct live_thread *task);
/* Its id in its own pid namespace. */
pid_t task_read_inner_tid(const struct live_thread *task);

/* Going by the last reads of its state and call. */
enum stop_effect task_stop_effect(const struct live_thread *task, const struct arch *arch);
/* Gives `thread` the call, and the few registers, that /proc showed. */
void task_use_call(struct live_thread *task, const struct arch *arch);

/* After the walk of a thread that was stopped. */
void task_remember(struct live_thread *task);
/* Whether /proc shows it where it was remembered. */
bool task_is_where_it_was(const struct live_thread *task, const struct arch *arch);
/* Adds the remembered registers to `thread`, if the stack copy is still the same. */
void task_recall(struct live_thread *task, const struct arch *arch);
