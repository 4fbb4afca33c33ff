/* A thread's futex call, and the words around the futex that may name a lock's owner. */
#pragma once

#include "arch/arch.h"
#include "runtime/peek.h"

/*
 * The fact "futex.sharers:ADDRESS", on a futex in shared memory. For each word near it that is the
 * id of a thread which maps that memory too: that word, the thread's id, its process, and its name.
 */
#define FACT_FUTEX_SHARERS "futex.sharers"

/* From the kernel's interface, which is the same on every architecture. */
enum futex_command {
    COMMAND_WAIT = 0,
    COMMAND_LOCK_PI = 6,
    COMMAND_WAIT_BITSET = 9,
    COMMAND_LOCK_PI2 = 13,
};

enum { THREAD_ID_LIMIT = 4 * 1024 * 1024 };

/* From glibc 2.25's struct __pthread_mutex_s and struct __pthread_rwlock_arch_t. */
enum { MUTEX_OWNER = 8, RWLOCK_PHASE_FUTEX = 8, RWLOCK_WRITERS_FUTEX = 12 };

static inline uint64_t rwlock_writer_offset(const struct memory *memory)
{
    return memory->encoding.word_size == sizeof(uint64_t) ? 24 : 28;
}

struct futex_wait {
    uint64_t address;
    unsigned command;
    uint32_t expected;
    bool is_private, timed;
};

static inline struct futex_wait futex_wait_of(const uint64_t arguments[SYSCALL_ARGUMENT_COUNT])
{
    enum { ADDRESS, OPERATION, EXPECTED, TIMEOUT };
    enum { COMMAND_MASK = 0x7f, PRIVATE = 0x80 };
    return (struct futex_wait){.address = arguments[ADDRESS],
                               .command = arguments[OPERATION] & COMMAND_MASK,
                               .expected = (uint32_t)arguments[EXPECTED],
                               .is_private = arguments[OPERATION] & PRIVATE,
                               .timed = arguments[TIMEOUT] != 0};
}

static inline bool futex_waits_for_change(struct futex_wait wait)
{
    return wait.command == COMMAND_WAIT || wait.command == COMMAND_WAIT_BITSET;
}

static inline bool futex_is_unchanged(struct memory *memory, struct futex_wait wait)
{
    return peek_unsigned(memory, wait.address, sizeof(uint32_t)) == wait.expected;
}

enum { FUTEX_OWNER_CANDIDATES = 3 };

/* The owner if the futex is that of a mutex, or either of a read-write lock. Zero for no id. */
static inline void futex_read_owner_candidates(struct memory *memory, uint64_t address,
                                               uint32_t ids[FUTEX_OWNER_CANDIDATES])
{
    const uint64_t offsets[] = {MUTEX_OWNER, rwlock_writer_offset(memory) - RWLOCK_PHASE_FUTEX,
                                rwlock_writer_offset(memory) - RWLOCK_WRITERS_FUTEX};
    for (size_t index = 0; index < FUTEX_OWNER_CANDIDATES; index++) {
        uint32_t id = (uint32_t)peek_unsigned(memory, address + offsets[index], sizeof(id));
        ids[index] = id <= THREAD_ID_LIMIT ? id : 0;
    }
}
