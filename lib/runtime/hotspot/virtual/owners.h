/* Who has the lock or the monitor that an unmounted virtual thread waits for. */
#pragma once

#include "runtime/hotspot/describe/waits.h"
#include "runtime/hotspot/virtual/heap_reader.h"

struct lock_owners {
    struct heap_reader *heap;
    struct arena *arena; /* for strings that go into the snapshot */
    struct arena scratch;
    struct map threads; /* from a Java thread's id to how a wait names it */
    /* A monitor may not know its owner. This has the id of each thread that was seen to hold one.
     */
    struct map holders;
};

/* Notes the platform threads, and what they carried during the pause. */
void lock_owners_init(struct lock_owners *owners, struct heap_reader *heap,
                      const struct hotspot *paused, struct arena *arena);
void lock_owners_deinit(struct lock_owners *owners);

/* Whether that virtual thread was mounted during the pause. */
bool lock_owners_is_mounted(const struct lock_owners *owners, uint64_t id);

/* What stays the same of an object that has a monitor, wherever it is moved; otherwise zero. */
uint64_t lock_owners_key(struct lock_owners *owners, uint64_t object);
void lock_owners_add_holder(struct lock_owners *owners, uint64_t key, uint64_t id);
/* Zero if none, or more than one, is known. */
uint64_t lock_owners_holder(const struct lock_owners *owners, uint64_t key);

/* Sets the owner in `wait->info`. Returns its monitor's key if the owner may yet turn up. */
uint64_t lock_owners_find(struct lock_owners *owners, struct java_wait *wait);
/* For a virtual thread, or a platform thread that is alive. */
void lock_owners_set(struct lock_owners *owners, uint64_t id, struct wait_info *wait);
