/*
 * Go in one process. The runtime runs goroutines (`g`) on threads (`m`). Each thread also has a
 * system stack, that of its `g0`, on which run the scheduler, C code and the vDSO. Every frame's
 * size is in the program's tables, so a walk needs only pc and sp, and knowledge of the switches.
 */
#pragma once

#include "runtime/go/reads.h"
#include "runtime/go/types.h"

/* The executable, a library or a plugin. At replay its tables have only their range of code. */
struct go_module {
    const struct module *module;
    struct go_tables tables;
    bool is_found;
};

/* `g.atomicstatus`, in src/runtime/runtime2.go. The scan bit may be added to any. */
enum go_status {
    GO_RUNNABLE = 1,
    GO_RUNNING = 2,
    GO_SYSCALL = 3,
    GO_WAITING = 4,
    GO_DEAD = 6,
    GO_COPYING_STACK = 8,
    GO_PREEMPTED = 9,
    GO_LEAKED = 10,
    GO_DEAD_EXTRA = 11,
    GO_SCAN_BIT = 0x1000,
};

/* Where the walk of one thread stands. */
struct go_walk {
    const struct thread *thread;
    bool knows_m;
    uint64_t m, g;       /* `g` is the goroutine that the thread runs or is kept for, or zero */
    uint64_t system_top; /* where the system stack's next switch came in: `g0.sched.sp` */
    bool in_scheduler, has_callback_frames; /* by the frames so far */
    bool in_signal_return;
};

/* A goroutine that was on a thread during the pause. */
struct go_mounted {
    int64_t tid;
    struct bytes g;
};

enum { GO_RECENT_SITES = 1024 };

struct go_process {
    struct target *target;
    VECTOR(struct go_module) modules;
    unsigned release;
    struct go_layout layout;
    bool has_layout;
    struct error problem; /* why it has none */
    unsigned searches;    /* for the tables, which a process that has just started lacks */

    struct map sites;
    struct go_site *recent_sites[GO_RECENT_SITES];
    struct arena arena;
    struct go_walk walk;
    struct go_reads reads;

    /* At capture only. */
    const struct go_tables *runtime; /* of the module whose copy of the runtime is in use */
    VECTOR(uint64_t) thread_lists;   /* `allm`, and other variables that point into that list */
    struct map threads;              /* the last `m` of each thread id */
    struct map mounted;              /* by the address of the `g` */
    struct memory *constants;        /* set while tasks are listed */
};

/* NULL if the process has no Go in it. */
struct go_process *go_process_open(struct target *target);
void go_process_close(struct go_process *go);
/* Looks for what was not there yet the last time. */
void go_process_update(struct go_process *go);

/* NULL if the address is not in Go's code. */
const struct go_module *go_module_of(const struct go_process *go, uint64_t pc);
/* As go_type_name, for a type of any module. At capture only. */
const char *go_process_type_name(const struct go_process *go, struct memory *memory, uint64_t type,
                                 struct arena *arena);
