/*
 * The VM keeps no list of its virtual threads, but the class library keeps them in sets, as in
 * jdk/internal/vm/ThreadContainers.java of JDK 21 and 25: one for those that were started directly,
 * one for each executor, and one for each structured scope that a thread has open.
 *
 * A collector may move all of these at any time. So a set is known by its path from a static field
 * or a JavaThread, and a member by its set and its hash. An address is only a short cut.
 */
#pragma once

#include "runtime/hotspot/virtual/hash_table.h"

enum thread_set_kind {
    SET_OF_ROOT,
    SET_OF_CONTAINERS, /* its members are weak references to the executors' containers */
    SET_OF_EXECUTOR,
    SET_OF_PLATFORM_SCOPE,
    SET_OF_VIRTUAL_SCOPE,
};

struct set_member {
    uint64_t object, epoch; /* its address, in that epoch of the heap */
    struct hash_place place;
    uint32_t set;
};

struct thread_sets {
    struct heap_reader *heap;
    struct static_field {
        uint64_t class;
        uint32_t offset;
    } root, containers;
    VECTOR(struct thread_set) sets;
    size_t listed; /* how many of them have had their members added */
    VECTOR(struct set_member) members;
    struct hash_keys keys; /* scratch */
    bool hides_root;       /* -Djdk.trackAllThreads=false */
    bool is_incomplete;
};

/* `loader` is the ClassLoaderData of java.base. Adds the sets of the root and of the executors. */
void thread_sets_init(struct thread_sets *sets, struct heap_reader *heap, uint64_t loader);
void thread_sets_deinit(struct thread_sets *sets);

/* Adds a set for each scope of a thread. `owner` is a JavaThread, or the index of a member. */
void thread_sets_add_scopes(struct thread_sets *sets, enum thread_set_kind kind, uint64_t owner);
/* Adds the members of the sets that are new. */
void thread_sets_list(struct thread_sets *sets);

/* Where the member is in this epoch, or zero if it has left its set. */
uint64_t thread_sets_locate(struct thread_sets *sets, size_t member, uint64_t epoch);
/* Announces what that will read for each of these, and sets `addresses` to what it gives now. */
void thread_sets_announce(struct thread_sets *sets, const uint64_t *members, size_t count,
                          uint64_t epoch, uint64_t *addresses);
