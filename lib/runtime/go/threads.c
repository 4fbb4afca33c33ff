#include "runtime/go/threads.h"

#include "runtime/layout.h"
#include "runtime/peek.h"

enum { THREAD_LIMIT = 256 * 1024, THREAD_LIST_LIMIT = 16, VARIABLES_SIZE_LIMIT = 64 * MIB };

uint64_t go_variables_end(uint64_t start, uint64_t end)
{
    return min_u64(end, start + VARIABLES_SIZE_LIMIT);
}

unsigned go_status_of(const struct go_process *go, struct memory *memory, uint64_t g)
{
    return (unsigned)peek_unsigned(memory, g + go->layout.g.status, 4) & ~(unsigned)GO_SCAN_BIT;
}

bool go_is_on_stack(const struct go_process *go, struct memory *memory, uint64_t g, uint64_t sp)
{
    return g && sp <= peek_word(memory, g + go->layout.g.stack_high) &&
           sp >= peek_word(memory, g + go->layout.g.stack_low);
}

static bool is_m(const struct go_process *go, uint64_t address)
{
    struct memory *memory = go->target->unrecorded;
    uint64_t g0 = peek_word(memory, address + go->layout.m.g0);
    return mappings_find(&go->target->snapshot->mappings, g0) &&
           peek_word(memory, g0 + go->layout.g.m) == address;
}

/* A stripped program does not say which variable is `allm`, so any that points to an `m` counts. */
void go_find_thread_lists(struct go_process *go)
{
    struct memory *memory = go->target->unrecorded;
    const struct mappings *mappings = &go->target->snapshot->mappings;
    size_t word = memory->encoding.word_size;
    for (size_t i = 0; i < go->modules.count && !go->runtime; i++) {
        const struct go_tables *tables = &go->modules.items[i].tables;
        uint64_t end = go_variables_end(tables->bss, tables->bss_end);
        uint64_t value;
        for (uint64_t at = tables->bss; at < end && memory_read_word(memory, at, &value);
             at += word) {
            const struct mapping *mapping =
                value && value % word == 0 ? mappings_find(mappings, value) : NULL;
            if (mapping && (mapping->flags & MAPPING_WRITE) && is_m(go, value) &&
                go->thread_lists.count < THREAD_LIST_LIMIT) {
                VECTOR_PUSH(&go->thread_lists, at);
            }
        }
        /* `g0.m` points to `m0` a moment before `allm` does. */
        go->runtime = go->thread_lists.count > 1 ? tables : NULL;
        go->thread_lists.count = go->runtime ? go->thread_lists.count : 0;
    }
}

/* Zero if it has none. An `m` that C threads borrow for calls into Go keeps the last one's id. */
static uint64_t thread_id_of(const struct go_process *go, uint64_t m)
{
    struct memory *memory = go->target->unrecorded;
    uint64_t g = peek_word(memory, m + go->layout.m.current);
    bool is_idle = g && go->release < 21 && go_status_of(go, memory, g) == GO_DEAD &&
                   peek_word(memory, m + go->layout.m.locked) == g;
    return is_idle ? 0 : peek_unsigned(memory, m + go->layout.m.thread_id, sizeof(uint64_t));
}

static void list_threads(struct go_process *go)
{
    struct memory *memory = go->target->unrecorded;
    CLEANUP(map_deinit) struct map seen = {0};
    size_t count = 0;
    for (size_t i = 0; i < go->thread_lists.count; i++) {
        for (uint64_t m = peek_word(memory, go->thread_lists.items[i]);
             m && !map_get(&seen, m) && count++ < THREAD_LIMIT && is_m(go, m);
             m = peek_word(memory, m + go->layout.m.next)) {
            *map_slot(&seen, m) = go;
            uint64_t **known = (uint64_t **)map_slot(&go->threads, thread_id_of(go, m));
            *known = *known ? *known : ARENA_NEW(&go->arena, uint64_t, 1);
            **known = m;
        }
    }
}

static uint64_t known_m(struct go_process *go, uint64_t id)
{
    const uint64_t *m = map_get(&go->threads, id);
    return m && id && thread_id_of(go, *m) == id ? *m : 0;
}

static void find_m(UNUSED struct target *target, UNUSED const struct module *module, void *context,
                   struct buffer *value)
{
    struct go_process *go = context;
    uint64_t id = (uint64_t)thread_own_id(go->walk.thread);
    uint64_t m = known_m(go, id);
    if (!m) {
        list_threads(go);
        m = known_m(go, id);
    }
    if (m) {
        fact_append_u64(value, m);
    }
}

uint64_t go_m_of_thread(struct go_process *go, const struct thread *thread)
{
    if (!go->has_layout) {
        return 0;
    }
    go->walk.thread = thread;
    struct cursor value =
        cursor_over(target_changing_fact_at(go->target, "go.m", (uint64_t)thread->tid, find_m, go),
                    LITTLE_ENDIAN_64);
    return cursor_u64(&value);
}

uint64_t go_g_of_m(const struct go_process *go, struct memory *memory, uint64_t m)
{
    const struct go_layout *at = &go->layout;
    uint64_t g = m ? peek_word(memory, m + at->m.current) : 0;
    uint64_t locked = m && !g ? peek_word(memory, m + at->m.locked) : 0;
    if (!locked) {
        return g;
    }
    /* Until 1.20 only the goroutine shows that the thread is C's: nothing started it. */
    bool is_extra = layout_has(at->m.is_extra) ? peek_unsigned(memory, m + at->m.is_extra, 1)
                                               : !peek_word(memory, locked + at->g.go_pc);
    return is_extra || peek_unsigned(memory, m + at->m.cgo_calls, 4) > 0 ? locked : 0;
}
