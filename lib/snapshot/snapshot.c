#include "snapshot/snapshot.h"

#include "base/buffer.h"

void snapshot_clear(struct snapshot *snapshot)
{
    arena_reset(&snapshot->arena);
    interner_clear(&snapshot->fact_keys);
    map_clear(&snapshot->symbols);
    task_list_clear(&snapshot->tasks);
    snapshot->modules.count = snapshot->mappings.count = snapshot->threads.count = 0;
    snapshot->companions.count = snapshot->facts.count = snapshot->latest_facts.count = 0;
    snapshot->runtimes.count = snapshot->new_symbols.count = snapshot->facts_in_base = 0;
    memset(&snapshot->arch, 0,
           offsetof(struct snapshot, modules) - offsetof(struct snapshot, arch));
}

void snapshot_deinit(struct snapshot *snapshot)
{
    arena_deinit(&snapshot->arena);
    interner_deinit(&snapshot->fact_keys);
    map_deinit(&snapshot->symbols);
    VECTOR_DEINIT(&snapshot->modules);
    VECTOR_DEINIT(&snapshot->mappings);
    VECTOR_DEINIT(&snapshot->threads);
    VECTOR_DEINIT(&snapshot->thread_places[false]);
    VECTOR_DEINIT(&snapshot->thread_places[true]);
    task_list_deinit(&snapshot->tasks);
    VECTOR_DEINIT(&snapshot->companions);
    VECTOR_DEINIT(&snapshot->facts);
    VECTOR_DEINIT(&snapshot->latest_facts);
    VECTOR_DEINIT(&snapshot->runtimes);
    VECTOR_DEINIT(&snapshot->new_symbols);
}

bool snapshot_has_managed_frames(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->runtimes.count; i++) {
        if (snapshot->runtimes.items[i].has_frames) {
            return true;
        }
    }
    return false;
}

const struct module *snapshot_find_module(const struct snapshot *snapshot, uint64_t address)
{
    const struct module *modules = snapshot->modules.items;
    size_t below = count_at_or_below(modules, snapshot->modules.count, sizeof(*modules), address);
    /* The vDSO can lie between the segments of the module before it. */
    if (below > 1 && address >= modules[below - 1].end) {
        below--;
    }
    return below > 0 && address < modules[below - 1].end ? &modules[below - 1] : NULL;
}

struct thread_place {
    uint64_t id;
    size_t index;
};

static int64_t id_at(const struct snapshot *snapshot, size_t index, bool own)
{
    const struct thread *thread = &snapshot->threads.items[index];
    return own ? thread_own_id(thread) : thread->tid;
}

static struct thread *find_in_places(const struct snapshot *snapshot, int64_t id, bool own)
{
    const struct thread_places *places = &snapshot->thread_places[own];
    size_t below =
        count_at_or_below(places->items, places->count, sizeof(struct thread_place), (uint64_t)id);
    size_t index = below > 0 ? places->items[below - 1].index : SIZE_MAX;
    return index < snapshot->threads.count && id_at(snapshot, index, own) == id
               ? &snapshot->threads.items[index]
               : NULL;
}

static void renew_places(const struct snapshot *snapshot, bool own)
{
    struct thread_places *places = without_const(&snapshot->thread_places[own]);
    places->count = 0;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        VECTOR_PUSH(places, (struct thread_place){(uint64_t)id_at(snapshot, i, own), i});
    }
    VECTOR_SORT_BY_KEY(places);
}

/* Anyone may change the threads, so the places are renewed whenever they turn out stale. */
static struct thread *find_thread(const struct snapshot *snapshot, int64_t id, bool own)
{
    struct thread *found = find_in_places(snapshot, id, own);
    for (size_t i = 0; !found && i < snapshot->threads.count; i++) {
        if (id_at(snapshot, i, own) == id) {
            renew_places(snapshot, own);
            found = find_in_places(snapshot, id, own);
        }
    }
    return found;
}

struct thread *snapshot_find_thread(const struct snapshot *snapshot, int64_t tid)
{
    return find_thread(snapshot, tid, false);
}

struct thread *snapshot_find_thread_by_own_id(const struct snapshot *snapshot, int64_t id)
{
    return find_thread(snapshot, id, true);
}

const struct thread *snapshot_crashed_thread(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        if (snapshot->threads.items[i].crashed) {
            return &snapshot->threads.items[i];
        }
    }
    return NULL;
}

void snapshot_set_command_line(struct snapshot *snapshot, struct bytes arguments)
{
    /* A process that sets its title pads it. */
    size_t size = min_u64(arguments.size, 64 * KIB);
    while (size > 0 && (arguments.data[size - 1] == '\0' || arguments.data[size - 1] == ' ')) {
        size--;
    }
    char *text = size > 0 ? arena_text(&snapshot->arena, arguments.data, size) : NULL;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0') {
            text[i] = ' ';
        }
    }
    snapshot->command_line = text;
}

bool thread_set_linux_registers(struct thread *thread, const struct arch *arch, struct bytes block)
{
    const struct linux_registers *layout = &arch->linux_registers;
    if (block.size < (size_t)layout->word_count * arch->encoding.word_size) {
        return false;
    }
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        if (layout->word_of_slot[slot] != REGISTER_NONE) {
            registers_set(&thread->registers, slot,
                          arch_linux_word(arch, block, layout->word_of_slot[slot]));
        }
    }
    if (layout->thread_pointer != REGISTER_NONE) {
        thread->thread_pointer = arch_linux_word(arch, block, layout->thread_pointer);
    }
    if (layout->syscall_number != REGISTER_NONE) {
        thread->syscall =
            arch_syscall_name(arch, arch_linux_word(arch, block, layout->syscall_number));
    }
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++) {
        thread->syscall_arguments[i] = arch_linux_word(arch, block, layout->syscall_arguments[i]);
    }
    return true;
}

static struct buffer fact_identity(uint64_t module_start, const char *key)
{
    struct buffer identity = {0};
    VECTOR_RESERVE(&identity, sizeof(module_start) + strlen(key));
    buffer_append(&identity, &module_start, sizeof(module_start));
    buffer_append_string(&identity, key);
    return identity;
}

const struct fact *snapshot_find_fact(const struct snapshot *snapshot, uint64_t module_start,
                                      const char *key)
{
    CLEANUP(buffer_deinit) struct buffer identity = fact_identity(module_start, key);
    uint32_t number;
    return interner_find(&snapshot->fact_keys, buffer_bytes(&identity), &number)
               ? &snapshot->facts.items[snapshot->latest_facts.items[number]]
               : NULL;
}

const struct fact *snapshot_add_fact(struct snapshot *snapshot, struct fact fact)
{
    CLEANUP(buffer_deinit) struct buffer identity = fact_identity(fact.module_start, fact.key);
    uint32_t number = interner_add(&snapshot->fact_keys, buffer_bytes(&identity));
    if (number == snapshot->latest_facts.count) {
        VECTOR_PUSH(&snapshot->latest_facts, 0);
    }
    snapshot->latest_facts.items[number] = snapshot->facts.count;
    fact.key = interner_string(&snapshot->fact_keys, number) + sizeof(fact.module_start);
    fact.value =
        fact.value.size > 0 ? arena_bytes(&snapshot->arena, fact.value) : (struct bytes){0};
    VECTOR_PUSH(&snapshot->facts, fact);
    return VECTOR_LAST(&snapshot->facts);
}

const struct symbol *snapshot_find_symbol(const struct snapshot *snapshot, uint64_t address)
{
    return map_get(&snapshot->symbols, address);
}

/* A symbol, and the snapshot that last listed it as new. */
struct listed_symbol {
    struct symbol symbol;
    uint64_t sequence;
};

void snapshot_add_symbol(struct snapshot *snapshot, uint64_t address, struct symbol symbol)
{
    void **slot = map_slot(&snapshot->symbols, address);
    const struct listed_symbol *old = *slot;
    if (!old || old->sequence != snapshot->sequence) {
        VECTOR_PUSH(&snapshot->new_symbols, address);
    }
    struct listed_symbol listed = {symbol, snapshot->sequence};
    *slot = arena_copy(&snapshot->arena, &listed, sizeof(listed));
}
