/*
 * How a runtime lists its tasks. This happens once, at capture, while the target runs again, and
 * nothing that is read here is recorded: the snapshot keeps the finished tasks.
 *
 * The runtime's `list_tasks` finds a handle for each task, such as its address, and passes them to
 * task_reader_read. That works in batches. It has the visitor read each task through `memory`,
 * which notes the bytes that were used, and then fetches those bytes a second time. A task whose
 * bytes differ is read again. One that never keeps still ends with END_CHANGING, and has no frames.
 */
#pragma once

#include "memory/page_cache.h"
#include "runtime/runtime.h"

/* What a visitor fills in. It starts empty. Strings must last until the next snapshot begins. */
struct task_draft {
    struct task task;            /* but for `wait`, `details`, `stack` and TASK_SIMULTANEOUS */
    VECTOR(struct frame) frames; /* physical ones, innermost first; none is fine */
    /*
     * As for a thread: `options`, `arena`, description_add for managed frames (with no physical
     * ones, at 0), `thread->wait`, and `thread->end` if frames are missing. Stacks count as equal
     * if their strings have the same addresses, so cache those.
     */
    struct description description;
    VECTOR(uint64_t) awaited;
    VECTOR(struct task_label) labels; /* only if `description.options.variables` */
};

enum task_status {
    TASK_READ,
    TASK_GONE, /* it has ended, or is no task */
    TASK_BUSY, /* running, or half way through a switch: fill in its id and kind, and retry later */
};

struct task_visitor {
    void *state;
    /* Optional. Comes before each batch, to call task_reader_announce for what `read` will need. */
    void (*announce)(void *state, struct task_reader *reader, const uint64_t *handles,
                     size_t count);
    /* May be called several times for one handle, and on memory that changes under it. */
    enum task_status (*read)(void *state, struct task_reader *reader, uint64_t handle,
                             struct task_draft *draft);
    /* Optional. Comes after a batch, for each TASK_READ that the second fetch has borne out. */
    void (*confirm)(void *state, uint64_t handle);
};

struct task_reader {
    /* For tasks, and the lists of them. Pages are kept for a batch, or for a few MiB of reads. */
    struct memory memory;
    /* For what never changes, such as code and names. Its pages are kept and never checked. */
    struct memory *constants;
    /* The target itself, with no cache: for small pieces that are far apart, and for polling. */
    struct memory *source;
    struct target *target; /* its threads have the stacks that they had during the pause */
    bool target_runs;      /* false for a core */
    struct task_reader_state *state;
};

/* Adds these tasks to the snapshot. It may be called several times. */
void task_reader_read(struct task_reader *reader, const uint64_t *handles, size_t count,
                      const struct task_visitor *visitor);
/* Outside a visitor: later reads see the target as it is then. */
void task_reader_refresh(struct task_reader *reader);
/*
 * Outside a visitor: checks other reads as those of a task are checked. The end says whether all
 * that was read since the beginning is still the same. Do not refresh in between.
 */
void task_reader_begin_check(struct task_reader *reader);
bool task_reader_end_check(struct task_reader *reader);
/* The next read of any announced range fetches them all. Bound `size` first. */
void task_reader_announce(struct task_reader *reader, uint64_t address, uint64_t size);

/*
 * For `read`, to describe equal stacks only once. `key` is whatever decides the frames and their
 * end. If an earlier draft of this runtime gave that key, this one gets its stack: add no frames.
 */
bool task_reader_reuse_stack(struct task_reader *reader, struct bytes key);
/* The value of `task.origin` for a task that was started by this call. */
uint32_t task_reader_origin(struct task_reader *reader, const struct frame *call);

/* Replaces the snapshot's tasks. Results are put in `arena`. */
void runtime_set_list_tasks(struct runtime_set *set, struct describe_options options,
                            struct arena *arena);
