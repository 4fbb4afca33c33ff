/*
 * The owner of the glibc mutex that a thread is blocked on. Any word can be a futex, and its
 * neighbours can look like anything, so an owner is given only when three things agree: the system
 * call, the struct around the word, and the functions on the stack.
 */
#include "base/text.h"
#include "runtime/native.h"
#include "runtime/runtime.h"

/* From the kernel's interface, which is the same on every architecture. */
enum { FUTEX_ADDRESS, FUTEX_OPERATION, FUTEX_EXPECTED };
enum { FUTEX_WAIT = 0, FUTEX_LOCK_PI = 6, FUTEX_WAIT_BITSET = 9, FUTEX_LOCK_PI2 = 13 };
enum { FUTEX_COMMAND_MASK = 0x7f, FUTEX_PRIVATE = 0x80, FUTEX_TID_MASK = 0x3fffffff };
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

enum { THREAD_ID_LIMIT = 4 * 1024 * 1024, LIBRARY_DEPTH_LIMIT = 6 };

enum protocol { PROTOCOL_NONE, PROTOCOL_PLAIN, PROTOCOL_ROBUST, PROTOCOL_PRIORITY };

struct futex_wait {
    enum protocol protocol;
    uint64_t address;
    unsigned command;
    bool is_private;
};

struct mutex {
    uint32_t lock, count, owner, users, kind;
};

static struct futex_wait read_wait(const struct thread *thread)
{
    if (!native_is_in_futex(thread)) {
        return (struct futex_wait){0};
    }
    uint32_t operation = (uint32_t)thread->syscall_arguments[FUTEX_OPERATION];
    uint32_t expected = (uint32_t)thread->syscall_arguments[FUTEX_EXPECTED];
    struct futex_wait wait = {.address = thread->syscall_arguments[FUTEX_ADDRESS],
                              .command = operation & FUTEX_COMMAND_MASK,
                              .is_private = operation & FUTEX_PRIVATE};
    bool waits = wait.command == FUTEX_WAIT || wait.command == FUTEX_WAIT_BITSET;
    if (wait.command == FUTEX_LOCK_PI || wait.command == FUTEX_LOCK_PI2) {
        wait.protocol = PROTOCOL_PRIORITY;
    } else if (waits && expected == LOCK_CONTENDED) {
        wait.protocol = PROTOCOL_PLAIN;
    } else if (waits && (expected & FUTEX_WAITERS)) {
        wait.protocol = PROTOCOL_ROBUST;
    }
    return wait;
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
        return wait.protocol == (inherits ? PROTOCOL_PRIORITY : PROTOCOL_ROBUST) &&
               (mutex->lock & FUTEX_TID_MASK) == mutex->owner;
    }
    /* An unlock wakes one waiter, and a newcomer that gets in first leaves the word at 1. */
    bool recursive = (mutex->kind & KIND_TYPE_MASK) == KIND_RECURSIVE;
    return wait.protocol == PROTOCOL_PLAIN && mutex->lock > 0 && mutex->lock <= LOCK_CONTENDED &&
           recursive == (mutex->count > 0);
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
        return wait.protocol == PROTOCOL_PLAIN && wait.command != FUTEX_WAIT ? VERDICT_NO
                                                                             : VERDICT_YES;
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strstr(name, others[i])) {
            return VERDICT_NO;
        }
    }
    return strcmp(name, "syscall") == 0 ? VERDICT_NO : VERDICT_UNKNOWN;
}

static bool is_c_library(const struct module *module)
{
    const char *name = text_base_name(module->path);
    return text_starts_with(name, "libc.so") || text_starts_with(name, "libc-2.") ||
           text_starts_with(name, "libpthread");
}

static bool is_in_mutex_code(struct target *target, const struct stack *stack,
                             struct futex_wait wait)
{
    const struct module *library = NULL;
    for (size_t i = 0; i < min_u64(stack->count, LIBRARY_DEPTH_LIMIT); i++) {
        uint64_t address = frame_lookup_address(&stack->frames[i]);
        const struct module *module = snapshot_find_module(target->snapshot, address);
        if (!library && module && (module->flags & MODULE_IN_MEMORY)) {
            continue; /* i386 makes its system calls from the vDSO */
        }
        if (!module || (library && module != library)) {
            break;
        }
        library = module;
        struct function function;
        if (target_function_at(target, module, address, &function) && function.name) {
            enum verdict verdict = judge_function(function.name, wait);
            if (verdict != VERDICT_UNKNOWN) {
                return verdict == VERDICT_YES;
            }
        }
    }
    /* The rarer kinds of mutex jump to functions that glibc does not export. */
    return library && is_c_library(library);
}

/* A core does not say which mappings are shared, but each of those has a file. */
static void find_privacy(struct target *target, UNUSED const struct module *module, void *context,
                         struct buffer *value)
{
    uint64_t address = *(const uint64_t *)context;
    const struct mapping *mapping = mappings_find(&target->snapshot->mappings, address);
    if (mapping && !(mapping->flags & MAPPING_SHARED) &&
        (!mapping->path || mapping->path[0] == '[' ||
         snapshot_find_module(target->snapshot, address))) {
        buffer_append_char(value, 1);
    }
}

static bool is_in_private_memory(struct target *target, uint64_t address)
{
    return target_fact_at(target, NULL, "pthread.private", address, find_privacy, &address).size >
           0;
}

static void observe(void *state, const struct thread *thread)
{
    const struct target *target = state;
    struct futex_wait wait = read_wait(thread);
    struct mutex mutex;
    if (wait.protocol != PROTOCOL_NONE) {
        read_mutex(target->memory, wait.address, &mutex);
    }
}

static void describe(void *state, const struct thread *thread, struct description *description)
{
    struct target *target = state;
    struct futex_wait wait = read_wait(thread);
    struct mutex mutex;
    if (wait.protocol == PROTOCOL_NONE || description->thread->wait.kind ||
        !read_mutex(target->memory, wait.address, &mutex) || !is_held(&mutex, wait) ||
        !is_in_mutex_code(target, &thread->stack, wait)) {
        return;
    }
    struct wait_info *result = &description->thread->wait;
    *result = (struct wait_info){.kind = "mutex", .address = wait.address};
    if (!wait.is_private && !is_in_private_memory(target, wait.address)) {
        /* The owner may be in another pid namespace, where its number means another thread. */
        result->owner_name = arena_printf(
            description->arena, "thread %" PRIu32 " of a process that shares it", mutex.owner);
        return;
    }
    const struct thread *owner = snapshot_find_thread_by_own_id(target->snapshot, mutex.owner);
    if (!owner) {
        result->owner_name = arena_printf(
            description->arena, "thread %" PRIu32 ", which is not in the snapshot", mutex.owner);
    } else if (owner != thread || (target->snapshot->simultaneous && !target->snapshot->delta &&
                                   wait.protocol != PROTOCOL_PRIORITY)) {
        /* Otherwise it has just been given the mutex, and is not waiting for itself. */
        result->owner = owner->tid;
    }
}

static void *detect(struct target *target, UNUSED const struct module **module)
{
    const char *os = target->snapshot->os;
    return os && strcmp(os, "linux") == 0 ? target : NULL;
}

const struct runtime runtime_pthread = {
    .name = "pthread",
    .detect = detect,
    .observe = observe,
    .describe = describe,
};
