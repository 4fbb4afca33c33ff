/* pthread_mutex_t, of every kind. */
#include "runtime/pthread/pthread.h"

/* From the kernel's interface for robust and priority-inheriting futexes. */
enum { FUTEX_TID_MASK = 0x3fffffff };
#define FUTEX_WAITERS UINT32_C(0x80000000)

/* From glibc's pthread_mutex_t, whose layout is fixed by its static initializers. */
enum { LOCK_CONTENDED = 2, MUTEX_FIELD_COUNT = 5 };
enum {
    KIND_TYPE_MASK = 3,
    KIND_RECURSIVE = 1,
    KIND_ROBUST = 16,
    KIND_INHERITS_PRIORITY = 32,
    KIND_SHARED = 128,
    KIND_ELISION_MASK = 256 | 512,
    KIND_KNOWN_BITS =
        KIND_TYPE_MASK | KIND_ROBUST | KIND_INHERITS_PRIORITY | KIND_SHARED | KIND_ELISION_MASK,
};

enum protocol { PROTOCOL_NONE, PROTOCOL_PLAIN, PROTOCOL_ROBUST, PROTOCOL_PRIORITY };

struct mutex {
    uint32_t lock, count, owner, users, kind;
};

static enum protocol protocol_of(struct futex_wait wait)
{
    if (wait.command == COMMAND_LOCK_PI || wait.command == COMMAND_LOCK_PI2) {
        return PROTOCOL_PRIORITY;
    }
    if (!futex_waits_for_change(wait)) {
        return PROTOCOL_NONE;
    }
    return wait.expected == LOCK_CONTENDED ? PROTOCOL_PLAIN
           : wait.expected & FUTEX_WAITERS ? PROTOCOL_ROBUST
                                           : PROTOCOL_NONE;
}

static bool read_mutex(struct memory *memory, uint64_t address, struct mutex *mutex)
{
    uint32_t raw[MUTEX_FIELD_COUNT];
    struct cursor cursor = memory_cursor(memory, address, raw, sizeof(raw));
    mutex->lock = cursor_u32(&cursor);
    mutex->count = cursor_u32(&cursor);
    mutex->owner = cursor_u32(&cursor);
    uint32_t fourth = cursor_u32(&cursor);
    uint32_t fifth = cursor_u32(&cursor);
    bool wide = memory->encoding.word_size == sizeof(uint64_t);
    mutex->users = wide ? fourth : fifth;
    mutex->kind = wide ? fifth : fourth;
    return !cursor.failed;
}

/* Whether this is a locked mutex, of the kind that would be waited for in this way. */
static bool is_held(const struct mutex *mutex, struct futex_wait wait)
{
    if ((mutex->kind & ~(uint32_t)KIND_KNOWN_BITS) || mutex->owner == 0 ||
        mutex->owner > THREAD_ID_LIMIT || mutex->users == 0 ||
        wait.is_private == ((mutex->kind & KIND_SHARED) != 0)) {
        return false;
    }
    if (mutex->kind & (KIND_INHERITS_PRIORITY | KIND_ROBUST)) {
        bool inherits = mutex->kind & KIND_INHERITS_PRIORITY;
        return protocol_of(wait) == (inherits ? PROTOCOL_PRIORITY : PROTOCOL_ROBUST) &&
               (mutex->lock & FUTEX_TID_MASK) == mutex->owner;
    }
    /* An unlock wakes one waiter, and a newcomer that gets in first leaves the word at 1. */
    bool recursive = (mutex->kind & KIND_TYPE_MASK) == KIND_RECURSIVE;
    return protocol_of(wait) == PROTOCOL_PLAIN && mutex->lock > 0 &&
           mutex->lock <= LOCK_CONTENDED && recursive == (mutex->count > 0);
}

/* What a function on the stack says of the futex. Internal aliases add underscores and prefixes. */
static enum verdict judge_function(const char *name, struct futex_wait wait)
{
    static const char *const others[] = {"lock_wait_private", "pthread_barrier", "pthread_rwlock",
                                         "pthread_once",      "_join",           "sem_"};
    if (strstr(name, "pthread_mutex_")) {
        return VERDICT_YES;
    }
    if (strstr(name, "pthread_cond_")) {
        /* It waits for the signal with a bit set, and then for the mutex without. */
        return protocol_of(wait) == PROTOCOL_PLAIN && wait.command != COMMAND_WAIT ? VERDICT_NO
                                                                                   : VERDICT_YES;
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strstr(name, others[i])) {
            return VERDICT_NO;
        }
    }
    return strcmp(name, "syscall") == 0 ? VERDICT_NO : VERDICT_UNKNOWN;
}

static bool is_in_mutex_code(const struct futex_waiter *waiter)
{
    struct library_frames frames = pthread_library_frames(waiter);
    for (size_t i = 0; i < frames.count; i++) {
        enum verdict verdict =
            frames.names[i] ? judge_function(frames.names[i], waiter->futex) : VERDICT_UNKNOWN;
        if (verdict != VERDICT_UNKNOWN) {
            return verdict == VERDICT_YES;
        }
    }
    /* The rarer kinds of mutex jump to functions that glibc does not export. */
    return frames.is_c_library;
}

void pthread_observe_mutex(struct target *target, struct futex_wait futex)
{
    struct mutex mutex;
    if (protocol_of(futex) != PROTOCOL_NONE) {
        read_mutex(target->memory, futex.address, &mutex);
    }
}

struct wait_info pthread_describe_mutex(const struct futex_waiter *waiter)
{
    struct futex_wait futex = waiter->futex;
    struct mutex mutex;
    if (protocol_of(futex) == PROTOCOL_NONE ||
        !read_mutex(waiter->target->memory, futex.address, &mutex) || !is_held(&mutex, futex) ||
        !is_in_mutex_code(waiter)) {
        return (struct wait_info){0};
    }
    struct wait_info wait = {.kind = "mutex", .address = futex.address};
    pthread_set_owner(waiter, mutex.owner, protocol_of(futex) != PROTOCOL_PRIORITY, &wait);
    return wait;
}
