/* The runtime's record of each thread: its name and state, and where it last left managed code. */
#include "runtime/mono/mono.h"

enum { THREAD_SLOT_LIMIT = 256 * KIB, THREAD_NAME_LIMIT = 1024, TRANSITION_LIMIT = MIB };

enum {
    TRANSITION_RBP = 8,
    TRANSITION_RSP = 16,
    TRANSITION_CONTEXT_POINTER = 24, /* of a trampoline's */
    TRANSITION_KIND = 24,            /* of an extended one */
    TRANSITION_CONTEXT = 32,
    TRANSITION_INTERPRETER_FRAME = 424,
};

/* In the low bits of the link to the previous record. */
enum { TAG_EXTENDED = 1 << 1, TAG_TRAMPOLINE = 1 << 2, TAG_MASK = WORD - 1 };
enum { KIND_INTERPRETER_EXIT = 2, KIND_INTERPRETER_EXIT_WITH_CONTEXT };

/* The bits of System.Threading.ThreadState. */
static const char *const state_names[] = {
    "StopRequested", "SuspendRequested", "Background",     "Unstarted", "Stopped",
    "WaitSleepJoin", "Suspended",        "AbortRequested", "Aborted",
};

static uint64_t info_of(const struct mono *mono, struct probe *probe, uint64_t object)
{
    return probe_word(probe, object + mono->build.layout->thread_info);
}

/* The table maps each pthread_t, which is the thread pointer, to a thread object. */
static void index_threads(struct mono *mono)
{
    struct probe probe = {.memory = mono->target->memory, .failed = mono->thread_table == 0};
    uint64_t table = probe_word(&probe, mono->thread_table);
    uint64_t keys = probe_word(&probe, table + THREAD_TABLE_KEYS);
    uint64_t values = probe_word(&probe, table + THREAD_TABLE_VALUES);
    uint64_t size = min_u64(probe_u32(&probe, table + THREAD_TABLE_SIZE), THREAD_SLOT_LIMIT);
    mono->threads.count = 0;
    for (uint64_t i = 0; i < size && !probe.failed; i++) {
        uint64_t key = probe_word(&probe, keys + i * WORD);
        uint64_t object = key ? probe_word(&probe, values + i * WORD) : 0;
        if (object != 0) {
            VECTOR_PUSH(&mono->threads, (struct thread_entry){key, object});
        }
    }
    VECTOR_SORT(&mono->threads, compare_leading_u64);
    mono->threads_current = true;
}

static bool has_stack_around(struct mono *mono, uint64_t object, uint64_t sp)
{
    struct probe probe = {.memory = mono->target->memory};
    uint64_t info = info_of(mono, &probe, object);
    return info != 0 && probe_word(&probe, info + THREAD_INFO_STACK_START) <= sp &&
           sp < probe_word(&probe, info + THREAD_INFO_STACK_END);
}

static uint64_t find_object(struct mono *mono, const struct thread *thread)
{
    const struct thread_entry *entries = mono->threads.items;
    size_t count = mono->threads.count;
    if (thread->thread_pointer != 0) {
        size_t below = count_at_or_below(entries, count, sizeof(*entries), thread->thread_pointer);
        bool found = below > 0 && entries[below - 1].pointer == thread->thread_pointer;
        return found ? entries[below - 1].object : 0;
    }
    /*
     * A thread that was not stopped is known by its stack. Its pthread_t lies at the top of that,
     * unless it is the main thread, so start with the next one up.
     */
    uint64_t sp = registers_get(&thread->registers, mono->target->arch->sp);
    size_t first = count_at_or_below(entries, count, sizeof(*entries), sp);
    for (size_t i = 0; sp != 0 && i < count; i++) {
        uint64_t object = entries[(first + i) % count].object;
        if (has_stack_around(mono, object, sp)) {
            return object;
        }
    }
    return 0;
}

bool mono_find_thread(struct mono *mono, const struct thread *thread, struct mono_thread *found)
{
    mono_update(mono);
    if (!mono->threads_current) {
        index_threads(mono);
    }
    *found = (struct mono_thread){.object = find_object(mono, thread)};
    struct probe probe = {.memory = mono->target->memory, .failed = found->object == 0};
    uint64_t info = info_of(mono, &probe, found->object);
    found->jit_data = info ? probe_word(&probe, info + THREAD_INFO_JIT_DATA) : 0;
    return found->object != 0;
}

int64_t mono_thread_numbered(struct mono *mono, uint32_t number)
{
    const struct snapshot *snapshot = mono->target->snapshot;
    struct probe probe = {.memory = mono->target->memory, .failed = number == 0};
    for (size_t i = 0; i < mono->threads.count && !probe.failed; i++) {
        const struct thread_entry *entry = &mono->threads.items[i];
        if (probe_u32(&probe, entry->object + mono->build.layout->thread_lock_id) != number) {
            continue;
        }
        for (size_t j = 0; j < snapshot->threads.count; j++) {
            const struct thread *thread = &snapshot->threads.items[j];
            uint64_t sp = registers_get(&thread->registers, mono->target->arch->sp);
            if (thread->thread_pointer != 0 ? thread->thread_pointer == entry->pointer
                                            : has_stack_around(mono, entry->object, sp)) {
                return thread->tid;
            }
        }
    }
    return 0;
}

static const char *state_text(uint32_t state, struct arena *arena)
{
    const char *text = NULL;
    for (size_t bit = 0; bit < COUNT_OF(state_names); bit++) {
        if (state >> bit & 1) {
            text = text ? arena_printf(arena, "%s, %s", text, state_names[bit]) : state_names[bit];
        }
    }
    return text ? text : "Running";
}

void mono_describe_thread(struct mono *mono, const struct mono_thread *thread,
                          struct description *description)
{
    struct probe probe = {.memory = mono->target->memory};
    uint32_t state = probe_u32(&probe, thread->object + mono->build.layout->thread_state);
    const char *name = peek_string(probe.memory, description->arena, thread->object + THREAD_NAME,
                                   THREAD_NAME_LIMIT);
    if (name && *name) {
        description->thread->name = name;
    }
    if (!probe.failed) {
        description->thread->state = state_text(state, description->arena);
    }
}

struct transition mono_transitions(struct mono *mono, const struct mono_thread *thread)
{
    struct probe probe = {.memory = mono->target->memory, .failed = thread->jit_data == 0};
    return (struct transition){.next = probe_word(&probe, thread->jit_data + JIT_DATA_TRANSITION)};
}

bool mono_next_transition(struct mono *mono, struct transition *transition)
{
    uint64_t address = transition->next;
    struct probe probe = {.memory = mono->target->memory,
                          .failed = address == 0 || transition->count == TRANSITION_LIMIT};
    uint64_t link = probe_word(&probe, address);
    *transition =
        (struct transition){.next = link & ~(uint64_t)TAG_MASK, .count = transition->count + 1};
    if (link & TAG_EXTENDED) {
        uint32_t kind = probe_u32(&probe, address + TRANSITION_KIND);
        if (kind == KIND_INTERPRETER_EXIT || kind == KIND_INTERPRETER_EXIT_WITH_CONTEXT) {
            transition->interpreter_frame =
                probe_word(&probe, address + TRANSITION_INTERPRETER_FRAME);
        }
        if (kind == KIND_INTERPRETER_EXIT_WITH_CONTEXT) {
            transition->context = address + TRANSITION_CONTEXT;
        }
    } else if (link & TAG_TRAMPOLINE) {
        transition->context = probe_word(&probe, address + TRANSITION_CONTEXT_POINTER);
    } else {
        transition->fp = probe_word(&probe, address + TRANSITION_RBP);
        transition->sp = probe_word(&probe, address + TRANSITION_RSP);
    }
    return !probe.failed;
}
