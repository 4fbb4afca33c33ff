#include "runtime/pthread/pthread.h"

#include "base/text.h"
#include "runtime/native.h"

/* A thread's descriptor lies beside its thread pointer, at the top of its stack. */
enum { DESCRIPTOR_DISTANCE = 8 * KIB };

static bool is_c_library(const struct module *module)
{
    const char *name = text_base_name(module->path);
    return text_starts_with(name, "libc.so") || text_starts_with(name, "libc-2.") ||
           text_starts_with(name, "libpthread");
}

struct library_frames pthread_library_frames(const struct futex_waiter *waiter)
{
    const struct stack *stack = &waiter->thread->stack;
    const struct module *library = NULL;
    struct library_frames frames = {0};
    for (size_t i = 0; i < min_u64(stack->count, COUNT_OF(frames.names)); i++) {
        uint64_t address = frame_lookup_address(&stack->frames[i]);
        const struct module *module = snapshot_find_module(waiter->target->snapshot, address);
        if (!library && module && (module->flags & MODULE_IN_MEMORY)) {
            frames.first++; /* i386 makes its system calls from the vDSO */
            continue;
        }
        if (!module || (library && module != library)) {
            break;
        }
        library = module;
        struct function function;
        frames.names[frames.count++] =
            target_function_at(waiter->target, module, address, &function) ? function.name : NULL;
    }
    frames.is_c_library = library && is_c_library(library);
    return frames;
}

const char *library_frames_find(const struct library_frames *frames, const char *part)
{
    for (size_t i = 0; i < frames->count; i++) {
        if (frames->names[i] && strstr(frames->names[i], part)) {
            return frames->names[i];
        }
    }
    return NULL;
}

static bool is_near(uint64_t address, uint64_t place)
{
    return place != 0 && address - place + DESCRIPTOR_DISTANCE < 2 * DESCRIPTOR_DISTANCE;
}

/* Without the table of the library's functions, which would be most of a small run's work. */
static bool is_plainly_in_library(const struct futex_waiter *waiter)
{
    enum { SYSCALL_FUNCTION_SIZE = 128 };
    const struct stack *stack = &waiter->thread->stack;
    uint64_t pc = stack->count > 0 ? stack->frames[0].pc : 0;
    const struct module *module = snapshot_find_module(waiter->target->snapshot, pc);
    uint64_t raw = module && is_c_library(module)
                       ? target_exported_symbol(waiter->target, module, "syscall")
                       : 0;
    return raw && pc - raw >= SYSCALL_FUNCTION_SIZE;
}

static bool is_in_join(const struct futex_waiter *waiter, const struct thread *other)
{
    uint64_t address = waiter->futex.address;
    bool is_descriptor =
        is_near(address, other->thread_pointer) || is_near(address, other->stack_top);
    if (is_descriptor && is_plainly_in_library(waiter)) {
        return true;
    }
    struct library_frames frames = pthread_library_frames(waiter);
    bool is_named = library_frames_find(&frames, "pthread_join") ||
                    library_frames_find(&frames, "pthread_clockjoin");
    return !text_equal(frames.names[0], "syscall") &&
           (is_named || (frames.is_c_library && is_descriptor));
}

/* pthread_join waits for the kernel to clear the id in the other thread's descriptor. */
static struct wait_info describe_join(const struct futex_waiter *waiter)
{
    struct futex_wait futex = waiter->futex;
    if (futex.is_private || !futex_waits_for_change(futex) || futex.expected == 0 ||
        futex.expected > THREAD_ID_LIMIT || !futex_is_unchanged(waiter->target->memory, futex)) {
        return (struct wait_info){0};
    }
    const struct thread *other =
        snapshot_find_thread_by_own_id(waiter->target->snapshot, futex.expected);
    return other && is_in_join(waiter, other)
               ? (struct wait_info){.kind = WAIT_THREAD, .owner = other->tid}
               : (struct wait_info){0};
}

static void observe(void *opaque, const struct thread *thread, UNUSED struct memory *stack)
{
    const struct pthread_state *state = opaque;
    if (native_is_in_futex(thread)) {
        pthread_observe_mutex(state->target, futex_wait_of(thread->syscall_arguments));
        pthread_observe_rwlock(state->target, futex_wait_of(thread->syscall_arguments));
    }
}

static void describe(void *opaque, const struct thread *thread, struct description *description)
{
    static struct wait_info (*const describers[])(const struct futex_waiter *) = {
        pthread_describe_mutex, pthread_describe_rwlock, describe_join,
        pthread_describe_once,  pthread_describe_static,
    };
    struct pthread_state *state = opaque;
    struct wait_info *wait = &description->thread->wait;
    if (wait->kind || !native_is_in_futex(thread)) {
        return;
    }
    struct futex_waiter waiter = {state, state->target, thread,
                                  futex_wait_of(thread->syscall_arguments), description->arena};
    for (size_t i = 0; i < COUNT_OF(describers) && !wait->kind; i++) {
        struct wait_info found = describers[i](&waiter);
        *wait = found.kind ? found : *wait;
    }
    if (wait->kind) {
        wait->timed = waiter.futex.timed;
        wait->name = pthread_name_of(&waiter, wait->address);
    }
}

static void finish(void *state)
{
    pthread_find_names(state);
}

static void *detect(struct target *target, UNUSED const struct module **module)
{
    const char *os = target->snapshot->os;
    if (!os || strcmp(os, "linux") != 0) {
        return NULL;
    }
    struct pthread_state *state = allocate_zeroed(1, sizeof(*state));
    state->target = target;
    return state;
}

static void release(void *opaque)
{
    struct pthread_state *state = opaque;
    VECTOR_DEINIT(&state->unnamed);
    map_deinit(&state->initializers);
    free(state);
}

const struct runtime runtime_pthread = {
    .name = "pthread",
    .detect = detect,
    .release = release,
    .finish = finish,
    .observe = observe,
    .describe = describe,
};
