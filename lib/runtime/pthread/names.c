/* The symbol of a lock that is a global variable, or lies in one. */
#include "base/text.h"
#include "runtime/pthread/pthread.h"
#include "symbol/demangle.h"

#define FACT_VARIABLE "variable"

const char *pthread_name_of(const struct futex_waiter *waiter, uint64_t address)
{
    struct target *target = waiter->target;
    if (target_is_capturing(target)) {
        if (address && !target_has_fact_at(target, FACT_VARIABLE, address)) {
            VECTOR_PUSH(&waiter->state->unnamed, (struct unnamed_lock){.address = address});
        }
        return NULL;
    }
    struct function variable;
    if (!fact_read_function(target_fact_at(target, NULL, FACT_VARIABLE, address, NULL, NULL),
                            &variable) ||
        !variable.name) {
        return NULL;
    }
    CLEANUP(buffer_deinit) struct buffer text = {0};
    demangle_append(&text, variable.name, MANGLING_EVIDENT);
    if (address != variable.start) {
        buffer_printf(&text, "+0x%" PRIx64, address - variable.start);
    }
    static const char guard[] = "guard variable for ";
    const char *name = buffer_string(&text);
    return arena_string(waiter->arena, name + (text_starts_with(name, guard) ? strlen(guard) : 0));
}

/* The locks that lie in one module, by address. */
struct lock_search {
    struct unnamed_lock *locks;
    size_t count, named;
    uint64_t bias;
};

static bool visit_symbol(void *context, const struct object_symbol *symbol)
{
    struct lock_search *search = context;
    uint64_t start = symbol->address + search->bias;
    if ((symbol->flags & SYMBOL_CODE) || symbol->size == 0) {
        return true;
    }
    size_t i = count_at_or_below(search->locks, search->count, sizeof(*search->locks), start - 1);
    for (; i < search->count && search->locks[i].address - start < symbol->size; i++) {
        if (!search->locks[i].name) {
            search->locks[i].name = symbol->name;
            search->locks[i].start = start;
            search->named++;
        }
    }
    return search->named < search->count;
}

static void append_variable(UNUSED struct target *target, UNUSED const struct module *module,
                            void *context, struct buffer *value)
{
    const struct unnamed_lock *lock = context;
    if (lock->name) {
        fact_append_function(value, (struct function){lock->start, lock->address + 1, lock->name});
    }
}

static void search_module(struct target *target, const struct module *module,
                          struct lock_search *search)
{
    struct object *object = target_open_module(target, module);
    if (object) {
        object->format->each_symbol(object, visit_symbol, search);
    }
    object = search->named < search->count ? target_open_debug(target, module) : NULL;
    if (object) {
        object->format->each_symbol(object, visit_symbol, search);
    }
    for (struct unnamed_lock *lock = search->locks; lock < search->locks + search->count; lock++) {
        target_fact_at(target, NULL, FACT_VARIABLE, lock->address, append_variable, lock);
    }
}

void pthread_find_names(struct pthread_state *state)
{
    const struct snapshot *snapshot = state->target->snapshot;
    VECTOR_SORT_BY_KEY(&state->unnamed);
    struct unnamed_lock *locks = state->unnamed.items;
    for (size_t first = 0, end = 0; first < state->unnamed.count; first = end) {
        const struct module *module = snapshot_find_module(snapshot, locks[first].address);
        while (end < state->unnamed.count &&
               snapshot_find_module(snapshot, locks[end].address) == module) {
            end++;
        }
        if (module) {
            struct lock_search search = {locks + first, end - first, 0, module->bias};
            search_module(state->target, module, &search);
        }
    }
    state->unnamed.count = 0;
}
