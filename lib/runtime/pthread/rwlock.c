/* pthread_rwlock_t, as in nptl/pthread_rwlock_common.c since glibc 2.25. It names only a writer. */
#include "runtime/pthread/pthread.h"

enum { READERS_WRITE_PHASE = 1, READERS_WRITE_LOCKED = 2, READERS_WAITING = 4, READERS_SHIFT = 3 };
/* What a sleeper expects of the two futexes. */
enum { EXPECTS_READ_PHASE = 2, EXPECTS_WRITER = 3 };
enum { RWLOCK_READ_SIZE = 32 };

static bool waits_on_readers_word(struct futex_wait futex)
{
    unsigned flags = futex.expected & ((1U << READERS_SHIFT) - 1);
    return flags == (READERS_WAITING | READERS_WRITE_LOCKED) && futex.expected >> READERS_SHIFT > 0;
}

static bool could_be_rwlock(struct futex_wait futex)
{
    return futex_waits_for_change(futex) &&
           (futex.expected == EXPECTS_READ_PHASE || futex.expected == EXPECTS_WRITER ||
            waits_on_readers_word(futex));
}

void pthread_observe_rwlock(struct target *target, struct futex_wait futex)
{
    /* The stack has yet to show that it is a lock, so this only fetches the pages. */
    if (could_be_rwlock(futex)) {
        probe_u32(&(struct probe){.memory = target->unrecorded},
                  futex.address - RWLOCK_WRITERS_FUTEX);
        probe_u32(&(struct probe){.memory = target->unrecorded},
                  futex.address + RWLOCK_READ_SIZE - sizeof(uint32_t));
    }
}

struct wait_info pthread_describe_rwlock(const struct futex_waiter *waiter)
{
    struct futex_wait futex = waiter->futex;
    if (!could_be_rwlock(futex)) {
        return (struct wait_info){0};
    }
    struct library_frames frames = pthread_library_frames(waiter);
    const char *function = library_frames_find(&frames, "pthread_rwlock_");
    if (!function) {
        return (struct wait_info){0};
    }
    bool behind_writer = strstr(function, "wrlock") && futex.expected == EXPECTS_WRITER;
    uint64_t lock = futex.address - (waits_on_readers_word(futex) ? 0
                                     : behind_writer              ? RWLOCK_WRITERS_FUTEX
                                                                  : RWLOCK_PHASE_FUTEX);
    struct probe probe = {.memory = waiter->target->memory};
    uint32_t readers = probe_u32(&probe, lock);
    uint32_t writer = probe_u32(&probe, lock + rwlock_writer_offset(probe.memory));
    if (probe.failed) {
        return (struct wait_info){0};
    }
    struct wait_info wait = {.kind = "rwlock", .address = lock};
    if (!(readers & READERS_WRITE_PHASE)) {
        uint32_t count = readers >> READERS_SHIFT;
        wait.owner_name = count == 0   ? NULL
                          : count == 1 ? "1 reader"
                                       : arena_printf(waiter->arena, "%" PRIu32 " readers", count);
    } else if ((readers & READERS_WRITE_LOCKED) && writer != 0 && writer <= THREAD_ID_LIMIT) {
        pthread_set_owner(waiter, writer, false, &wait);
    }
    return wait;
}
