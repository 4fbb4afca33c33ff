/* One thread of a live process: what /proc says of it, and what a snapshot has learnt so far. */
#pragma once

#include "capture/linux/sample/perf_ring.h"
#include "capture/linux/stop/calls.h"
#include "capture/linux/stop/sleeps.h"
#include "capture/linux/stop/tracee.h"

#include <stdatomic.h>

struct capture;

enum thread_file {
    THREAD_CALL,
    THREAD_SCHEDULE,
    THREAD_KEPT_FILES,
    THREAD_STAT = THREAD_KEPT_FILES,
    THREAD_NAME,
};

enum thread_phase {
    THREAD_UNSEEN,      /* nothing of it is in this snapshot yet */
    THREAD_BLOCKED,     /* to be read without a stop */
    THREAD_CALL_READ,   /* the same, and its call and its count of switches are read */
    THREAD_INTERRUPTED, /* told to stop */
    THREAD_STOPPED,
    THREAD_COPIED,  /* it has registers and a stack copy, or never will */
    THREAD_WALKED,  /* done */
    THREAD_SKIPPED, /* left out of this snapshot */
    THREAD_GONE,
};

/* What a stop in a blocked call showed. It holds while the thread is there with the same stack. */
struct last_stop {
    struct registers registers;
    const char *syscall;
    uint64_t stack_size, stack_hash; /* the size is zero when nothing is remembered */
};

struct thread_schedule {
    uint64_t switches; /* how often it has been given a processor */
    uint64_t run_time; /* as of the scheduler's last tick */
};

/* What /proc said of a thread before anything was stopped. */
struct first_look {
    struct proc_call call;
    struct thread_schedule schedule;
    char wchan[PROC_NAME_SIZE];
};

/* For --kernel: its `stack` file, and the call that it was blocked in meanwhile. */
struct kernel_look {
    struct proc_call call;
    struct buffer text;
    int error;
};

/* The directory that a process's threads share, and how many more files they may keep open. */
struct thread_folder {
    int directory;
    atomic_long *spare_descriptors;
    bool hides_calls; /* there are no `syscall` files, as in gVisor */
};

struct live_thread {
    pid_t tid;
    const struct thread_folder *folder;
    int files[THREAD_KEPT_FILES]; /* negative when closed */

    struct proc_stat stat;
    struct proc_call call;
    struct first_look first_look;
    struct kernel_look kernel_look;
    uint64_t switches; /* the count when it was last read without a stop; zero after a stop */

    enum thread_phase phase;
    struct thread record;  /* as the snapshot will have it */
    uint64_t seen_time;    /* when its registers were read */
    bool was_stopped;      /* `record` has all the registers */
    bool remembered;       /* `record` has those of `last_stop` */
    bool held;             /* in a stop that this snapshot must end */
    bool stuck;            /* it did not stop in time, or `has_other_tracer` */
    bool has_other_tracer; /* that of another run of btkit */
    bool is_guarded;       /* see guard.h */
    struct tracee_stop stop;
    uint64_t copy_address;
    uint8_t *copy;
    size_t copy_size, copy_capacity;

    /* See guard.h. */
    uint64_t child_start_time; /* of the newest child that it was seen with, since boot; or zero */
    struct sleep_mark sleep;

    struct last_stop last_stop;
    uint64_t robust_list; /* zero until it is needed */

    /* For --running: see sample/profile.h. */
    uint64_t last_run_time; /* when it was last found to have run; zero for never */
    bool is_active; /* it ran lately, so it is skipped only if asleep just before its stop */
    struct perf_ring ring;
    unsigned rejections, rings_closed, ticks_until_ring;
};

struct live_thread *live_thread_new(const struct thread_folder *folder, pid_t tid);
void live_thread_free(struct live_thread *thread);
void live_thread_close_ring(struct live_thread *thread);
/* The part of its stack that is in use, going by its record. Sets the record's `stack_top`. */
struct extent live_thread_stack_extent(struct live_thread *thread, const struct capture *capture);
/* For a stack copy of `size` bytes. */
void live_thread_make_room(struct live_thread *thread, struct arena *arena, size_t size);

/* These three return false, and set THREAD_GONE, if the thread has exited. */
bool live_thread_read_stat(struct live_thread *thread);
bool live_thread_read_call(struct live_thread *thread);
/* Reads just the name, which takes the kernel a fraction of the time that `stat` does. */
bool live_thread_assume_asleep(struct live_thread *thread);
/* Zeros if it has exited. */
struct thread_schedule live_thread_read_schedule(struct live_thread *thread);
/* Whether a thread that was read without a stop has not run since. */
bool live_thread_is_still(struct live_thread *thread);

struct system_call system_call_of(const struct proc_call *shown, const struct arch *arch);

/* These go by the last reads of its state and call. */
bool live_thread_is_asleep(const struct live_thread *thread);
struct system_call live_thread_call(const struct live_thread *thread, const struct arch *arch);
enum stop_effect live_thread_stop_effect(const struct live_thread *thread, const struct arch *arch);
/* Whether the stack in the snapshot is that of the call which /proc showed last. */
bool live_thread_was_blocked(const struct live_thread *thread, const struct arch *arch);
/* Gives `record` the call, and the few registers, that /proc showed. */
void live_thread_use_call(struct live_thread *thread, const struct arch *arch);

/* After the walk of a thread that was stopped. */
void live_thread_remember(struct live_thread *thread);
/* Whether /proc shows it where it was remembered. */
bool live_thread_is_where_it_was(const struct live_thread *thread, const struct arch *arch);
/* Adds the remembered registers to `record`, if the stack copy is still the same. */
void live_thread_recall(struct live_thread *thread, const struct arch *arch);
