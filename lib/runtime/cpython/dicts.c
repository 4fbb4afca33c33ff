#include "runtime/cpython/dicts.h"

enum { LOG2_SIZE_LIMIT = 28, SCAN_LIMIT = 64 * KIB, PROBE_LIMIT = 256 };

/* Objects/dictobject.c */
enum {
    PERTURB_SHIFT = 5,
    ENTRY_WITH_HASH = 3 * CPYTHON_WORD,
    ENTRY_WITHOUT_HASH = 2 * CPYTHON_WORD
};

/* Up to 3.10 every entry has a hash, and an index is as wide as the table's size needs. */
static void read_old_sizes(struct probe *probe, const struct cpython_layout *layout, uint64_t keys,
                           struct cpython_table *table)
{
    table->size = probe_word(probe, keys + layout->keys.size);
    table->index_size = table->size <= UINT8_MAX ? 1 : 2;
    table->index_size = table->size <= UINT16_MAX ? table->index_size : 4;
    table->entry_size = ENTRY_WITH_HASH;
    probe->failed |= table->size == 0 || table->size > UINT64_C(1) << LOG2_SIZE_LIMIT;
}

static void read_sizes(struct probe *probe, const struct cpython_layout *layout, uint64_t keys,
                       struct cpython_table *table)
{
    uint64_t log2_size = probe_unsigned(probe, keys + layout->keys.log2_size, 1);
    uint64_t log2_bytes = probe_unsigned(probe, keys + layout->keys.log2_index_bytes, 1);
    bool general = probe_unsigned(probe, keys + layout->keys.kind, 1) == CPYTHON_KEYS_GENERAL;
    probe->failed |= log2_size > LOG2_SIZE_LIMIT || log2_bytes - log2_size > 3;
    if (!probe->failed) {
        table->size = UINT64_C(1) << log2_size;
        table->index_size = 1U << (log2_bytes - log2_size);
        table->entry_size = general ? ENTRY_WITH_HASH : ENTRY_WITHOUT_HASH;
    }
}

static bool read_table(struct cpython_heap heap, uint64_t keys, uint64_t values,
                       struct cpython_table *table)
{
    const struct cpython_layout *layout = heap.layout;
    struct probe probe = {heap.memory, keys == 0};
    *table = (struct cpython_table){.indices = keys + layout->keys.indices,
                                    .values = values ? values + layout->dict.first_value : 0};
    (layout_has(layout->keys.size) ? read_old_sizes : read_sizes)(&probe, layout, keys, table);
    table->entries = table->indices + table->size * table->index_size;
    table->count = probe_word(&probe, keys + layout->keys.entry_count);
    if (probe.failed || table->count > table->size) {
        *table = (struct cpython_table){0};
        return false;
    }
    return true;
}

bool cpython_table_of(struct cpython_heap heap, uint64_t dict, struct cpython_table *table)
{
    bool is_dict = cpython_type_flags_of(heap, dict) & CPYTHON_TYPE_DICT;
    return read_table(heap, is_dict ? cpython_word(heap, dict + heap.layout->dict.keys) : 0,
                      is_dict ? cpython_word(heap, dict + heap.layout->dict.values) : 0, table);
}

static uint64_t end_of_entry(const struct cpython_table *table, uint64_t index)
{
    return table->entries + (index + 1) * table->entry_size;
}

uint64_t cpython_table_key(struct cpython_heap heap, const struct cpython_table *table,
                           uint64_t index)
{
    return cpython_word(heap, end_of_entry(table, index) - 2 * CPYTHON_WORD);
}

uint64_t cpython_table_value(struct cpython_heap heap, const struct cpython_table *table,
                             uint64_t index)
{
    return cpython_word(heap, table->values ? table->values + index * CPYTHON_WORD
                                            : end_of_entry(table, index) - CPYTHON_WORD);
}

static uint64_t find_value(struct cpython_heap heap, const struct cpython_table *table,
                           const char *name)
{
    struct probe probe = {heap.memory, false};
    for (uint64_t i = 0; i < min_u64(table->count, SCAN_LIMIT) && !probe.failed; i++) {
        uint64_t key = probe_word(&probe, end_of_entry(table, i) - 2 * CPYTHON_WORD);
        if (cpython_string_equals(heap, key, name)) {
            return cpython_table_value(heap, table, i);
        }
    }
    return 0;
}

uint64_t cpython_dict_item(struct cpython_heap heap, uint64_t dict, const char *key)
{
    struct cpython_table table;
    return cpython_table_of(heap, dict, &table) ? find_value(heap, &table, key) : 0;
}

/* Such an int is its own hash, so the table is probed as Python does, and no key is read. */
uint64_t cpython_dict_item_of_integer(struct cpython_heap heap, uint64_t dict, uint64_t key)
{
    struct cpython_table table;
    if (!cpython_table_of(heap, dict, &table) || table.entry_size != ENTRY_WITH_HASH) {
        return 0;
    }
    struct probe probe = {heap.memory, false};
    uint64_t empty_index = UINT64_MAX >> (64 - 8 * table.index_size);
    uint64_t slot = key & (table.size - 1);
    uint64_t perturb = key;
    for (unsigned tries = 0; tries < PROBE_LIMIT; tries++) {
        uint64_t index =
            probe_unsigned(&probe, table.indices + slot * table.index_size, table.index_size);
        if (probe.failed || index == empty_index) {
            break;
        }
        if (index < table.count &&
            probe_word(&probe, table.entries + index * table.entry_size) == key) {
            return cpython_table_value(heap, &table, index);
        }
        perturb >>= PERTURB_SHIFT;
        slot = (slot * 5 + perturb + 1) & (table.size - 1);
    }
    return 0;
}

/* Until something asks for its __dict__, an instance has only values, under its type's keys. */
static uint64_t find_bare_values(struct cpython_heap heap, uint64_t object, uint64_t type)
{
    const struct cpython_layout *layout = heap.layout;
    if (layout_has(layout->object.values_before)) {
        return cpython_word(heap, object - layout->object.values_before);
    }
    if (layout->minor == 12) {
        uint64_t tagged = cpython_word(heap, object - layout->object.dict_before);
        return tagged & 1 ? tagged + 1 : 0;
    }
    if (!(cpython_type_flags_of(heap, object) & CPYTHON_TYPE_INLINE_VALUES)) {
        return 0;
    }
    uint64_t values = object + cpython_word(heap, type + layout->type.basic_size);
    return peek_unsigned(heap.memory, values + CPYTHON_VALUES_VALID, 1) ? values : 0;
}

uint64_t cpython_attribute(struct cpython_heap heap, uint64_t object, const char *name)
{
    const struct cpython_layout *layout = heap.layout;
    uint64_t type = cpython_type_of(heap, object);
    if (!type) {
        return 0;
    }
    if (!layout_has(layout->object.dict_before) ||
        !(cpython_type_flags_of(heap, object) & CPYTHON_TYPE_MANAGED_DICT)) {
        int64_t offset = (int64_t)cpython_word(heap, type + layout->type.dict_offset);
        return cpython_dict_item(
            heap, offset > 0 ? cpython_word(heap, object + (uint64_t)offset) : 0, name);
    }
    uint64_t values = find_bare_values(heap, object, type);
    if (!values) {
        return cpython_dict_item(heap, cpython_word(heap, object - layout->object.dict_before),
                                 name);
    }
    struct cpython_table table;
    return read_table(heap, cpython_word(heap, type + layout->type.shared_keys), values, &table)
               ? find_value(heap, &table, name)
               : 0;
}

uint64_t cpython_global(struct cpython_heap heap, uint64_t module, const char *name)
{
    uint64_t globals = module ? cpython_word(heap, module + heap.layout->inner.module_dict) : 0;
    return cpython_dict_item(heap, globals, name);
}
