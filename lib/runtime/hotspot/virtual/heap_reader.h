/* The Java heap of a VM that runs again, read through a task reader. */
#pragma once

#include "runtime/hotspot/heap/objects.h"
#include "runtime/tasks.h"

enum { COPY_LIMIT = MIB };

/* It must not move once it is initialized. */
struct heap_reader {
    struct hotspot vm; /* reads through `memory` */
    /* The task reader's. Its window may be set to bytes that have been copied in one piece. */
    struct memory memory;
    struct task_reader *tasks;
    struct buffer copy;
    bool is_stuck; /* a collection would not end, so the heap is read as it is */
};

void heap_reader_init(struct heap_reader *heap, const struct hotspot *vm,
                      struct task_reader *tasks);
void heap_reader_deinit(struct heap_reader *heap);

/* Waits for the end of any collection. Later reads see the heap as it is then. */
void heap_reader_refresh(struct heap_reader *heap);

/* Never zero but during a collection. It changes when one may have moved objects. */
uint64_t heap_reader_epoch(struct heap_reader *heap);
/* False where objects also move while the threads run, so that no address can be kept. */
bool heap_reader_keeps_addresses(const struct heap_reader *heap);

/* Start with zero. */
struct heap_attempt {
    uint64_t epoch;
    unsigned count;
};

/*
 * The condition of a loop that repeats its reads, a few times, until no collection comes between.
 * Nothing else may end that loop.
 */
bool heap_reader_try(struct heap_reader *heap, struct heap_attempt *attempt);

static inline void heap_reader_set_window(struct heap_reader *heap, uint64_t address,
                                          struct bytes bytes)
{
    heap->memory.window_address = address;
    heap->memory.window = bytes;
}

/* Until the next window is set: the task reader then has one range to check, and not dozens. */
void heap_reader_copy(struct heap_reader *heap, struct extent range);
