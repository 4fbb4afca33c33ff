/*
 * asyncio's tasks, from CPython 3.11 on (Modules/_asynciomodule.c and Lib/asyncio). A task drives a
 * coroutine, which holds its own frame. A suspended frame has what it awaits on top of its stack of
 * values, so the frames form a chain from the outermost in. The chain ends at a future, which the
 * task also records. Other event loops, such as uvloop, use the same tasks.
 */
#pragma once

#include "runtime/cpython/frames.h"
#include "runtime/tasks.h"

/* The hook of struct runtime. */
void asyncio_list_tasks(void *state, struct task_reader *reader);

enum asyncio_kind {
    ASYNCIO_OTHER,
    ASYNCIO_TASK,
    ASYNCIO_FUTURE,
    ASYNCIO_GATHER,    /* the future that gather() returns */
    ASYNCIO_COROUTINE, /* also generators, plain and asynchronous: all have one layout */
    ASYNCIO_WRAPPER,   /* of one of those, as `async for` awaits */
    ASYNCIO_CYTHON,    /* a coroutine with no frame, as uvloop has */
};

struct asyncio_type {
    enum asyncio_kind kind;
    bool in_python;                   /* a task or future whose members are attributes */
    uint64_t awaited, code, function; /* offsets in a Cython coroutine */
};

/* One coroutine of a task. */
struct asyncio_link {
    struct cpython_position position; /* for Cython's, only `code`, which may be NULL */
    const char *cython_function;
};

enum { ASYNCIO_RECENT_TYPES = 31, ASYNCIO_RECENT_PAGES = 509 };

struct asyncio {
    struct cpython *python;
    struct task_reader *reader;
    struct cpython_heap heap; /* over `memory` */
    /* Reads through the task reader, which checks for change. Its window is `held`. */
    struct memory memory;
    uint8_t held[CPYTHON_HEADER_LIMIT];
    uint64_t recent_pages[ASYNCIO_RECENT_PAGES]; /* by number; cleared for each batch */
    struct cpython_codes codes;
    struct arena arena;
    struct map types, cython_names;
    struct {
        uint64_t address;
        const struct asyncio_type *type;
    } recent_types[ASYNCIO_RECENT_TYPES];
    struct map running;  /* from a coroutine's frame to the state that ran it during the pause */
    struct map attempts; /* for asyncio_keeps_changing */
    VECTOR(uint64_t) handles;
    VECTOR(struct asyncio_link) chain; /* of the task at hand, outermost first */
    struct buffer key;
};

/* listing.c: fills in `handles`, with repeats, and with some that may be tasks no longer. */
void asyncio_find_tasks(struct asyncio *asyncio);

/* objects.c */
void asyncio_memory_init(struct asyncio *asyncio);
/* Reads an object's members from `start` to `end` at once: each read is a range to check again. */
void asyncio_hold(struct asyncio *asyncio, uint64_t object, uint64_t start, uint64_t end);
const struct asyncio_type *asyncio_type_of(struct asyncio *asyncio, struct cpython_heap heap,
                                           uint64_t object);
/* Whether it is a future or a task that has not ended. */
bool asyncio_is_pending(struct asyncio *asyncio, struct cpython_heap heap, uint64_t object);
/* Counts an attempt to read the task. True once several have failed: then read less of it. */
bool asyncio_keeps_changing(struct asyncio *asyncio, uint64_t task);
/* The slots that a suspended frame has in use: its variables, then its stack of values. */
struct cpython_array asyncio_slots(struct cpython_heap heap, struct cpython_position position);

/* awaits.c: what the task at hand waits for, given the future that it is suspended on. */
void asyncio_describe_wait(struct asyncio *asyncio, uint64_t future, struct task_draft *draft);
