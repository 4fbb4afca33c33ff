/* One unmounted virtual thread: its state, what it waits for, and its frames on the heap. */
#pragma once

#include "runtime/hotspot/describe/methods.h"
#include "runtime/hotspot/virtual/owners.h"

#define KIND_VIRTUAL_THREAD "virtual-thread"

enum { VIRTUAL_STATE_LIMIT = 128 };

struct virtual_reader {
    struct heap_reader *heap;
    struct lock_owners *owners;
    /* The STATUS_ bits for each value of VirtualThread.state; zero where it is on a carrier. */
    uint16_t statuses[VIRTUAL_STATE_LIMIT];
    bool tells_timed;           /* JDK 21.0.2 has one state for both kinds of parking */
    struct buffer key;          /* scratch */
    VECTOR(uint64_t) held_keys; /* lock_owners_key of each monitor in the latest frames */
};

/* `class` is VirtualThread. False if its states are not known. */
bool virtual_reader_init(struct virtual_reader *reader, struct heap_reader *heap,
                         struct lock_owners *owners, uint64_t class);
void virtual_reader_deinit(struct virtual_reader *reader);

/* Announces, level by level, what reading these will need. It overwrites the addresses. */
void virtual_reader_announce(struct virtual_reader *reader, uint64_t *threads, size_t count);

uint64_t virtual_reader_status(struct virtual_reader *reader, struct java_object thread);
/* With no owner. */
struct java_wait virtual_reader_wait(struct virtual_reader *reader, struct java_object thread,
                                     uint64_t status);
/* Adds the frames to the draft, and sets `held_keys`. */
void virtual_reader_frames(struct virtual_reader *reader, struct java_object thread,
                           const struct java_wait *wait, struct task_draft *draft);
