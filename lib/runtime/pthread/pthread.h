/*
 * What a thread waits for in glibc. Any word can be a futex, and its neighbours can look like
 * anything, so a wait is named only when three things agree: the system call, the memory around the
 * word, and the functions on the stack.
 */
#pragma once

#include "runtime/pthread/futex.h"
#include "runtime/runtime.h"

struct pthread_state {
    struct target *target;
    VECTOR(struct unnamed_lock) unnamed; /* at capture: for pthread_find_names */
    struct map initializers;             /* the thread that runs each */
    uint64_t initializers_sequence;      /* of the snapshot that they are of */
};

/* A thread that is in a futex call. */
struct futex_waiter {
    struct pthread_state *state;
    struct target *target;
    const struct thread *thread;
    struct futex_wait futex;
    struct arena *arena;
};

/* Each returns a wait whose `kind` is NULL if the thread waits for something else. */
struct wait_info pthread_describe_mutex(const struct futex_waiter *waiter);
struct wait_info pthread_describe_rwlock(const struct futex_waiter *waiter);
struct wait_info pthread_describe_once(const struct futex_waiter *waiter);
struct wait_info pthread_describe_static(const struct futex_waiter *waiter);

/* While the thread is stopped: these read the lock, if the call could be a wait for one. */
void pthread_observe_mutex(struct target *target, struct futex_wait futex);
void pthread_observe_rwlock(struct target *target, struct futex_wait futex);

/* The innermost frames that lie in one module, which made the system call. */
struct library_frames {
    size_t first, count;
    const char *names[6]; /* NULL for a function that has no symbol */
    bool is_c_library;
};

struct library_frames pthread_library_frames(const struct futex_waiter *waiter);
/* The name of the innermost of them that contains `part`, or NULL. */
const char *library_frames_find(const struct library_frames *frames, const char *part);

/* Fills in the owner, from the id that a lock holds. It may be the waiter only with `may_be_self`.
 */
void pthread_set_owner(const struct futex_waiter *waiter, uint32_t id, bool may_be_self,
                       struct wait_info *wait);

/* The global variable that holds the address, as "cache" or "server+0x28"; or NULL. */
const char *pthread_name_of(const struct futex_waiter *waiter, uint64_t address);
/* At capture, after the pause: searches the symbol tables for what pthread_name_of was asked. */
void pthread_find_names(struct pthread_state *state);

struct unnamed_lock {
    uint64_t address;
    const char *name;
    uint64_t start;
};
