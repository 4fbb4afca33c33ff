/*
 * One moment of one process, as every program sees it. A delta updates the snapshot before it in
 * place, so readers always see a whole one. Everything it points to lives in `arena`, or in the
 * reader's buffers, until the next full snapshot. Modules change only with a full snapshot.
 */
#pragma once

#include "arch/arch.h"
#include "base/map.h"
#include "snapshot/cause.h"
#include "snapshot/frames.h"
#include "snapshot/tasks.h"

/* The program that wrote a record, in pipeline order. */
enum stage { STAGE_CAPTURE, STAGE_UNWIND, STAGE_RUNTIME, STAGE_SYMBOLS };

enum module_flag {
    MODULE_MAIN = 1 << 0,      /* the executable */
    MODULE_IN_MEMORY = 1 << 1, /* has no file, as the vDSO: its whole image is in the snapshot */
    MODULE_DELETED = 1 << 2,   /* `path` no longer led to it at capture */
    MODULE_MACHO = 1 << 3,     /* otherwise ELF */
    MODULE_LOADER = 1 << 4,    /* the dynamic linker */
    /* Known only by name and place: its tables are unknown, and its bias is a guess. */
    MODULE_NO_HEADERS = 1 << 5,
};

struct module {
    uint64_t start, end;
    uint64_t bias; /* an address in the target, less the same address in the file */
    const char *path;
    uint64_t file_offset; /* where its image starts, if `path` is a larger file such as an APK */
    unsigned flags;
    struct bytes build_id;    /* or the Mach-O UUID */
    struct bytes fingerprint; /* what identifies a file that has no build ID */
    /* Addresses in the target; zero where the module has none. */
    uint64_t entry, dynamic;
    uint64_t moved_headers; /* the program headers, if a tool moved them to a later segment */
    struct extent eh_frame_header, eh_frame, compact_unwind;
};

struct thread {
    int64_t tid;
    int64_t inner_tid; /* its id in its own pid namespace, where that differs */
    const char *name;
    const char *state;                   /* "running", "sleeping", "disk-sleep", "stopped"... */
    const char *syscall;                 /* the system call it is blocked in */
    const char *note;                    /* why it was not stopped, or lacks registers */
    const char *wchan;                   /* the kernel function that it sleeps in */
    uint64_t cpu_time;                   /* nanoseconds on a processor, or zero if unknown */
    const struct wait_info *kernel_wait; /* or NULL; see thread_wait */
    uint64_t syscall_arguments[SYSCALL_ARGUMENT_COUNT];
    struct registers registers;
    uint64_t thread_pointer;
    uint64_t stack_top; /* the end of the stack that sp is in; zero if that is no known stack */
    bool crashed;       /* it took the snapshot's signal */
    bool still;         /* it has been blocked since before the first snapshot of its capture */
    /* In a delta: unchanged since the base, frames and all. Writers and filters skip it. */
    bool carried;
    bool is_task; /* no thread, but a stack of the task list */

    struct kernel_stack kernel;
    struct stack walked; /* a recording's sample comes finished: `end` is NULL in any other */
    struct stack stack;
    struct managed_thread managed;
    struct native_frames native; /* from btsym --vars */
};

/* A file that is no module but holds names, such as an assembly or its PDB. */
struct companion {
    const char *path;
    const char *id;        /* what its runtime matches it by: hexadecimal digits */
    uint64_t content_hash; /* bytes_hash of the file, so that it can be exported unparsed */
};

struct runtime_summary {
    const char *name;
    uint64_t module_start; /* the module that holds the runtime's own code */
    bool has_frames;       /* false for one that only knows of locks */
};

/* Sorted by id. */
struct thread_places {
    struct thread_place *items;
    size_t count, capacity;
};

#define SOURCE_PERF "perf"

struct snapshot {
    struct arena arena;
    const struct arch *arch; /* NULL if a later release added it */
    const char *arch_name;
    const char *os;           /* "linux" or "macos" */
    const char *source;       /* "live", "core", "minidump" or SOURCE_PERF */
    const char *command;      /* the process's name, with no arguments */
    const char *command_line; /* with --args */
    const char *reason;       /* "crash", "timeout" or "terminated", if btsnap ran the command */
    const char *signal;       /* "SIGSEGV" */
    const char *input;        /* the file that it was first read from */
    const char *event;        /* what a recording sampled: "cycles" */
    struct cause cause;
    struct signal_origin signal_origin;
    int64_t pid, parent_pid;
    uint64_t start_time; /* of a live process, as /proc counts: tells it from a reused pid */
    uint64_t time;       /* nanoseconds since 1970 */
    uint64_t period;     /* nanoseconds between samples; zero outside sampling */
    uint64_t weight;     /* how many of `event` the sample stands for, if that is no clock */
    uint64_t pause;      /* nanoseconds for which the target was stopped */
    uint64_t sequence;   /* counts the snapshots of a process, since its last exec */
    uint64_t capture;    /* the same in snapshots that were taken together; zero in a lone one */
    uint64_t fault_address, pointer_signature_mask;
    bool has_fault_address;
    bool simultaneous; /* all threads were seen at one instant */
    bool delta;        /* builds on snapshot `sequence` - 1 */
    bool running_only; /* btsnap --running: samples measure processor time */
    bool has_values;   /* btsnap --vars or --full */
    bool memory_dropped;
    /* Optional, and in no stream: the threads of the next deltas, which are best named together. */
    const struct thread *upcoming;
    size_t upcoming_count;
    unsigned stages; /* a bit for each stage that has run */

    VECTOR(struct module) modules; /* sorted by address */
    struct mappings mappings;
    VECTOR(struct thread) threads;
    struct thread_places thread_places[2]; /* by tid, and by own id */
    struct task_list tasks;
    VECTOR(struct companion) companions;
    struct memory *memory;

    struct interner fact_keys;
    VECTOR(struct fact) facts;
    VECTOR(size_t) latest_facts; /* for each key, the index of its value */
    size_t facts_in_base;        /* how many of them an earlier snapshot wrote */

    VECTOR(struct runtime_summary) runtimes;
    struct map symbols;
    VECTOR(uint64_t) new_symbols; /* the addresses added since the base */
};

/* Zero is a valid empty snapshot. */
void snapshot_clear(struct snapshot *snapshot);
void snapshot_deinit(struct snapshot *snapshot);

static inline bool snapshot_has_stage(const struct snapshot *snapshot, enum stage stage)
{
    return snapshot->stages & (1U << stage);
}

static inline bool snapshot_is_sample(const struct snapshot *snapshot)
{
    return snapshot->period != 0 || snapshot->weight != 0;
}

/* What each of its stacks counts for in a profile. */
static inline uint64_t snapshot_weight(const struct snapshot *snapshot)
{
    return max_u64(snapshot->weight, 1);
}

/* Whether btsnap found a runtime whose frames btruntime can name. */
bool snapshot_has_managed_frames(const struct snapshot *snapshot);

const struct module *snapshot_find_module(const struct snapshot *snapshot, uint64_t address);
/* By the id that btsnap saw, and by thread_own_id. */
struct thread *snapshot_find_thread(const struct snapshot *snapshot, int64_t tid);
struct thread *snapshot_find_thread_by_own_id(const struct snapshot *snapshot, int64_t id);

/* Every stack: the threads, and then the tasks' stacks. */
static inline size_t snapshot_stack_count(const struct snapshot *snapshot)
{
    return snapshot->threads.count + snapshot->tasks.stacks.count;
}

static inline const struct thread *snapshot_stack_at(const struct snapshot *snapshot, size_t index)
{
    return index < snapshot->threads.count
               ? &snapshot->threads.items[index]
               : &snapshot->tasks.stacks.items[index - snapshot->threads.count];
}

/* NULL if none crashed. */
const struct thread *snapshot_crashed_thread(const struct snapshot *snapshot);

/* The id by which the process itself knows the thread. */
static inline int64_t thread_own_id(const struct thread *thread)
{
    return thread->inner_tid ? thread->inner_tid : thread->tid;
}

/* What it waits for: its runtime's lock, or else what the kernel says, or else NULL. */
static inline const struct wait_info *thread_wait(const struct thread *thread)
{
    return thread->managed.wait.kind ? &thread->managed.wait : thread->kernel_wait;
}

/* The thread of this snapshot that owns what is waited for, or NULL. */
static inline const struct thread *snapshot_find_owner(const struct snapshot *snapshot,
                                                       const struct wait_info *wait)
{
    bool is_here = wait->owner && (!wait->owner_pid || wait->owner_pid == snapshot->pid);
    return is_here ? snapshot_find_thread(snapshot, wait->owner) : NULL;
}

/* Sets `command_line`, from arguments that each end with a zero byte. */
void snapshot_set_command_line(struct snapshot *snapshot, struct bytes arguments);

/* Fills in registers, thread pointer and system call from Linux's block. False if it is short. */
bool thread_set_linux_registers(struct thread *thread, const struct arch *arch, struct bytes block);

/* Something that has no address, kept under a module (or none) and a key. */
struct fact {
    uint64_t module_start;
    const char *key;
    struct bytes value; /* empty when the answer was "there is none" */
};

const struct fact *snapshot_find_fact(const struct snapshot *snapshot, uint64_t module_start,
                                      const char *key);
/* Copies key and value. A second value for a key replaces the first. */
const struct fact *snapshot_add_fact(struct snapshot *snapshot, struct fact fact);

/* Symbols are kept by frame_lookup_address. NULL if btsym has not looked there. */
const struct symbol *snapshot_find_symbol(const struct snapshot *snapshot, uint64_t address);
/* Borrows the frames and their strings, which must last until the next full snapshot. */
void snapshot_add_symbol(struct snapshot *snapshot, uint64_t address, struct symbol symbol);
