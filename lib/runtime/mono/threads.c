/* The runtime's record of each thread: its name and state, and where it last left managed code. */
#include "runtime/mono/mono.h"

enum { THREAD_SLOT_LIMIT = 256 * KIB, THREAD_NAME_LIMIT = 1024, TRANSITION_LIMIT = MIB };

/* MonoLMF (mini/mini-amd64.h) and MonoLMFExt (mini/mini-runtime.h), in 6.8 and 6.12 */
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

/* The runtime's table, from each pthread_t, which is the thread pointer, to a thread object. */
struct thread_table {
    uint64_t keys, values, size;
};

static struct thread_table read_table(const struct mono *mono)
{
    struct probe probe = {.memory = mono->target->memory, .failed = mono->thread_table == 0};
    uint64_t table = probe_word(&probe, mono->thread_table);
    uint64_t keys = probe_word(&probe, table + THREAD_TABLE_KEYS);
    uint64_t values = probe_word(&probe, table + THREAD_TABLE_VALUES);
    uint64_t size = min_u64(probe_u32(&probe, table + THREAD_TABLE_SIZE), THREAD_SLOT_LIMIT);
    return (struct thread_table){keys, values, size};
}

/* Returns whether the index may have changed. */
static bool refresh_index(struct mono *mono)
{
    if (mono->threads_current) {
        return false;
    }
    struct thread_table table = read_table(mono);
    struct probe probe = {.memory = mono->target->memory};
    mono->threads.count = 0;
    for (uint64_t slot = 0; slot < table.size && !probe.failed; slot++) {
        uint64_t key = probe_word(&probe, table.keys + slot * WORD);
        if (key != 0) {
            VECTOR_PUSH(&mono->threads, (struct thread_entry){key, slot});
        }
    }
    VECTOR_SORT_BY_KEY(&mono->threads);
    mono->threads_current = true;
    return true;
}

/* Zero if the entry is out of date. */
static uint64_t object_of(const struct mono *mono, const struct thread_entry *entry)
{
    struct memory *memory = mono->target->memory;
    struct thread_table table = read_table(mono);
    bool listed = entry->slot < table.size &&
                  peek_word(memory, table.keys + entry->slot * WORD) == entry->pointer;
    return listed ? peek_word(memory, table.values + entry->slot * WORD) : 0;
}

static uint64_t info_of(const struct mono *mono, uint64_t object)
{
    return object ? peek_word(mono->target->memory, object + mono->build.layout.thread_info) : 0;
}

static struct extent stack_of(const struct mono *mono, uint64_t object)
{
    uint64_t info = info_of(mono, object);
    struct probe probe = {.memory = mono->target->memory, .failed = info == 0};
    uint64_t start = probe_word(&probe, info + THREAD_INFO_STACK_START);
    uint64_t end = probe_word(&probe, info + THREAD_INFO_STACK_END);
    return (struct extent){start, end > start ? end - start : 0};
}

/* A thread that was not stopped has no thread pointer, and is known by its stack. */
static bool runs_on(const struct mono *mono, const struct thread *thread, struct extent stack)
{
    return extent_holds(stack, registers_get(&thread->registers, mono->target->arch->sp));
}

static uint64_t find_object(struct mono *mono, const struct thread *thread)
{
    const struct thread_entry *entries = mono->threads.items;
    size_t count = mono->threads.count;
    if (thread->thread_pointer != 0) {
        size_t below = count_at_or_below(entries, count, sizeof(*entries), thread->thread_pointer);
        bool found = below > 0 && entries[below - 1].pointer == thread->thread_pointer;
        return found ? object_of(mono, &entries[below - 1]) : 0;
    }
    /* A pthread_t lies at the top of its stack, but for the main thread's: start above sp. */
    uint64_t sp = registers_get(&thread->registers, mono->target->arch->sp);
    size_t first = count_at_or_below(entries, count, sizeof(*entries), sp);
    for (size_t i = 0; sp != 0 && i < count; i++) {
        uint64_t object = object_of(mono, &entries[(first + i) % count]);
        if (runs_on(mono, thread, stack_of(mono, object))) {
            return object;
        }
    }
    return 0;
}

bool mono_find_thread(struct mono *mono, const struct thread *thread, struct mono_thread *found)
{
    mono_update(mono);
    uint64_t object = find_object(mono, thread);
    if (object == 0 && refresh_index(mono)) {
        object = find_object(mono, thread);
    }
    uint64_t info = info_of(mono, object);
    *found = (struct mono_thread){
        object, info ? peek_word(mono->target->memory, info + THREAD_INFO_JIT_DATA) : 0};
    return object != 0;
}

static const struct thread_entry *find_numbered(struct mono *mono, uint32_t number)
{
    uint32_t *hint = search_hint(&mono->owner_hints, number);
    for (size_t i = 0; i < mono->threads.count; i++) {
        size_t place = (*hint + i) % mono->threads.count;
        uint64_t object = object_of(mono, &mono->threads.items[place]);
        uint64_t field = object + mono->build.layout.thread_lock_id;
        if (object != 0 && peek_unsigned(mono->target->memory, field, 4) == number) {
            *hint = (uint32_t)place;
            return &mono->threads.items[place];
        }
    }
    return NULL;
}

int64_t mono_thread_numbered(struct mono *mono, uint32_t number)
{
    if (number == 0) {
        return 0;
    }
    const struct thread_entry *entry = find_numbered(mono, number);
    if (!entry && refresh_index(mono)) {
        entry = find_numbered(mono, number);
    }
    if (!entry) {
        return 0;
    }
    const struct snapshot *snapshot = mono->target->snapshot;
    struct extent stack = stack_of(mono, object_of(mono, entry));
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct thread *thread = &snapshot->threads.items[i];
        if (thread->thread_pointer != 0 ? thread->thread_pointer == entry->pointer
                                        : runs_on(mono, thread, stack)) {
            return thread->tid;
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
    uint32_t state = probe_u32(&probe, thread->object + mono->build.layout.thread_state);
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
