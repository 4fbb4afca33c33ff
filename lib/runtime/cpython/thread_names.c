#include "runtime/cpython/thread_names.h"

#include "runtime/cpython/dicts.h"

/* Both are pairs of words. For each interpreter: its address, and that of threading._active. */
#define TABLES_FACT "cpython.threads"
/* Under gevent, for each thread: its id, and the key of its entry there. */
#define GREENLETS_FACT "cpython.greenlets"

enum { GREENLET_LIMIT = 1024 * 1024 };

static struct bytes known_pairs(const struct cpython *python, const char *key)
{
    const struct fact *fact =
        snapshot_find_fact(python->target->snapshot, python->build.module->start, key);
    return fact ? fact->value : (struct bytes){0};
}

static void keep_pairs(struct cpython *python, const char *key, const struct buffer *pairs)
{
    if (!bytes_equal(known_pairs(python, key), buffer_bytes(pairs))) {
        snapshot_add_fact(python->target->snapshot,
                          (struct fact){python->build.module->start, key, buffer_bytes(pairs)});
    }
}

static uint64_t second_of_pair(const struct cpython *python, const char *key, uint64_t wanted)
{
    struct cursor pairs = cursor_over(known_pairs(python, key), LITTLE_ENDIAN_64);
    while (cursor_more(&pairs)) {
        uint64_t first = cursor_u64(&pairs);
        uint64_t second = cursor_u64(&pairs);
        if (first == wanted) {
            return second;
        }
    }
    return 0;
}

static uint64_t modules_of(struct cpython_heap heap, uint64_t interpreter)
{
    return cpython_word(heap, interpreter + heap.layout->interpreter.modules);
}

static uint64_t count_modules(struct cpython_heap heap, uint64_t runtime)
{
    uint64_t count = 0;
    uint64_t interpreter = cpython_next_interpreter(heap, runtime, 0);
    for (unsigned i = 0; interpreter && i < CPYTHON_INTERPRETER_LIMIT; i++) {
        struct cpython_table table;
        cpython_table_of(heap, modules_of(heap, interpreter), &table);
        count += table.count;
        interpreter = cpython_next_interpreter(heap, runtime, interpreter);
    }
    return count;
}

static bool has_greenlets(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        if (strstr(snapshot->modules.items[i].path, "greenlet")) {
            return true;
        }
    }
    return false;
}

/*
 * gevent makes get_ident() name the running greenlet, so that threading._active is no longer keyed
 * by pthread_t. A Thread that is started then is a greenlet. The kernel's threads are the main one,
 * which is listed under the id zero, and those that threading knows only as dummies.
 */
static void list_greenlets(struct cpython_heap heap, uint64_t threading, uint64_t active,
                           struct buffer *pairs)
{
    uint64_t main_thread = cpython_global(heap, threading, "_main_thread");
    struct cpython_table table;
    cpython_table_of(heap, active, &table);
    for (uint64_t i = 0; i < min_u64(table.count, GREENLET_LIMIT); i++) {
        uint64_t object = cpython_table_value(heap, &table, i);
        uint64_t id =
            cpython_type_derives_from(heap, cpython_type_of(heap, object), "_DummyThread")
                ? cpython_natural_number(heap, cpython_attribute(heap, object, "_native_id"))
                : 0;
        if (object && (id || object == main_thread)) {
            fact_append_u64(pairs, object == main_thread ? 0 : id);
            fact_append_u64(pairs,
                            cpython_natural_number(heap, cpython_table_key(heap, &table, i)));
        }
    }
}

void cpython_thread_names_search(struct cpython *python)
{
    if (!target_is_capturing(python->target)) {
        return;
    }
    struct cpython_heap heap = cpython_unrecorded_heap(python);
    uint64_t count = count_modules(heap, python->build.runtime);
    if (count == python->modules_searched) {
        return;
    }
    python->modules_searched = count;
    CLEANUP(buffer_deinit) struct buffer tables = {0};
    CLEANUP(buffer_deinit) struct buffer greenlets = {0};
    uint64_t interpreter = cpython_next_interpreter(heap, python->build.runtime, 0);
    for (unsigned i = 0; interpreter && i < CPYTHON_INTERPRETER_LIMIT; i++) {
        uint64_t threading = cpython_dict_item(heap, modules_of(heap, interpreter), "threading");
        uint64_t table = cpython_global(heap, threading, "_active");
        if (table) {
            fact_append_u64(&tables, interpreter);
            fact_append_u64(&tables, table);
        } else if (threading) {
            python->modules_searched = 0; /* it is being imported */
        }
        if (table && has_greenlets(python->target->snapshot)) {
            list_greenlets(heap, threading, table, &greenlets);
        }
        interpreter = cpython_next_interpreter(heap, python->build.runtime, interpreter);
    }
    keep_pairs(python, TABLES_FACT, &tables);
    keep_pairs(python, GREENLETS_FACT, &greenlets);
}

const char *cpython_thread_name(struct cpython *python, const struct cpython_state *state,
                                const struct thread *thread, struct arena *arena)
{
    uint64_t table = second_of_pair(python, TABLES_FACT, state->interpreter);
    if (!table) {
        /* Sampling may have begun before the import. */
        cpython_thread_names_search(python);
        table = second_of_pair(python, TABLES_FACT, state->interpreter);
    }
    struct cpython_heap heap = python->heap;
    uint64_t ident = cpython_word(heap, state->address + heap.layout->thread.ident);
    uint64_t object = cpython_dict_item_of_integer(heap, table, ident);
    if (!object) {
        bool is_main = thread->tid == python->target->snapshot->pid;
        ident =
            second_of_pair(python, GREENLETS_FACT, is_main ? 0 : (uint64_t)thread_own_id(thread));
        object = ident ? cpython_dict_item_of_integer(heap, table, ident) : 0;
    }
    return cpython_string(heap, cpython_attribute(heap, object, "_name"), arena);
}
