#include "runtime/cpython/thread_names.h"

/* For each interpreter that has imported threading: its address, and that of threading._active. */
#define TABLES_FACT "cpython.threads"

static struct bytes known_tables(const struct cpython_thread_names *names)
{
    const struct fact *fact =
        snapshot_find_fact(names->target->snapshot, names->module->start, TABLES_FACT);
    return fact ? fact->value : (struct bytes){0};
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
        count += cpython_dict_entry_count(heap, modules_of(heap, interpreter));
        interpreter = cpython_next_interpreter(heap, runtime, interpreter);
    }
    return count;
}

void cpython_thread_names_search(struct cpython_thread_names *names)
{
    if (!target_is_capturing(names->target)) {
        return;
    }
    struct cpython_heap heap = {names->target->unrecorded, names->layout};
    uint64_t count = count_modules(heap, names->runtime);
    if (count == names->modules_searched) {
        return;
    }
    names->modules_searched = count;
    CLEANUP(buffer_deinit) struct buffer tables = {0};
    uint64_t interpreter = cpython_next_interpreter(heap, names->runtime, 0);
    for (unsigned i = 0; interpreter && i < CPYTHON_INTERPRETER_LIMIT; i++) {
        uint64_t threading = cpython_dict_item(heap, modules_of(heap, interpreter), "threading");
        uint64_t globals = threading ? cpython_word(heap, threading + heap.layout->object.size) : 0;
        uint64_t table = cpython_dict_item(heap, globals, "_active");
        if (table) {
            fact_append_u64(&tables, interpreter);
            fact_append_u64(&tables, table);
        } else if (threading) {
            names->modules_searched = 0; /* it is being imported */
        }
        interpreter = cpython_next_interpreter(heap, names->runtime, interpreter);
    }
    if (!bytes_equal(known_tables(names), buffer_bytes(&tables))) {
        snapshot_add_fact(names->target->snapshot,
                          (struct fact){names->module->start, TABLES_FACT, buffer_bytes(&tables)});
    }
}

static uint64_t table_of(const struct cpython_thread_names *names, uint64_t wanted)
{
    struct cursor tables = cursor_over(known_tables(names), LITTLE_ENDIAN_64);
    while (cursor_more(&tables)) {
        uint64_t interpreter = cursor_u64(&tables);
        uint64_t table = cursor_u64(&tables);
        if (interpreter == wanted) {
            return table;
        }
    }
    return 0;
}

const char *cpython_thread_name(struct cpython_thread_names *names,
                                const struct cpython_state *state, struct arena *arena)
{
    uint64_t table = table_of(names, state->interpreter);
    if (!table) {
        /* Sampling may have begun before the import. */
        cpython_thread_names_search(names);
        table = table_of(names, state->interpreter);
    }
    struct cpython_heap heap = {names->target->memory, names->layout};
    uint64_t ident = cpython_word(heap, state->address + heap.layout->thread.ident);
    uint64_t object = cpython_dict_item_of_integer(heap, table, ident);
    return cpython_string(heap, cpython_attribute(heap, object, "_name"), arena);
}
