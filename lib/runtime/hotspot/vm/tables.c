#include "runtime/hotspot/vm/tables.h"

#include "base/text.h"
#include "runtime/hotspot/vm/layout.h"

#include <stdio.h>

enum { ENTRY_LIMIT = 16 * KIB, NAME_LIMIT = 256 };

struct table_scan {
    struct target *target;
    const struct module *module;
    struct probe probe;
    struct arena names;
    struct buffer *fact;
};

/* The value of the exported variable gHotSpotVM<table><suffix>. */
static uint64_t exported_word(struct table_scan *scan, const char *table, const char *suffix)
{
    char name[NAME_LIMIT];
    snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, suffix);
    return probe_word(&scan->probe, target_exported_symbol(scan->target, scan->module, name));
}

/* NULL at the end of a table. */
static const char *name_at(struct table_scan *scan, uint64_t pointer)
{
    uint64_t address = probe_word(&scan->probe, pointer);
    return address ? memory_read_string(scan->probe.memory, &scan->names, address, NAME_LIMIT)
                   : NULL;
}

static void add_entry(struct table_scan *scan, const char *prefix, const char *name, uint64_t value)
{
    buffer_append_string(scan->fact, prefix);
    buffer_append(scan->fact, name, strlen(name) + 1);
    fact_append_u64(scan->fact, value);
}

static void scan_fields(struct table_scan *scan)
{
    uint64_t entry = exported_word(scan, "Struct", "s");
    uint64_t stride = exported_word(scan, "Struct", "EntryArrayStride");
    uint64_t type_column = exported_word(scan, "Struct", "EntryTypeNameOffset");
    uint64_t field_column = exported_word(scan, "Struct", "EntryFieldNameOffset");
    uint64_t static_column = exported_word(scan, "Struct", "EntryIsStaticOffset");
    uint64_t offset_column = exported_word(scan, "Struct", "EntryOffsetOffset");
    uint64_t address_column = exported_word(scan, "Struct", "EntryAddressOffset");
    for (unsigned i = 0; i < ENTRY_LIMIT; i++, entry += stride) {
        const char *type = name_at(scan, entry + type_column);
        const char *field = name_at(scan, entry + field_column);
        if (!type || !field) {
            return;
        }
        bool is_static = probe_u32(&scan->probe, entry + static_column);
        buffer_append_string(scan->fact, type);
        add_entry(scan, "::", field,
                  probe_word(&scan->probe, entry + (is_static ? address_column : offset_column)));
    }
}

static const struct value_table {
    const char *name, *name_column, *value_column, *prefix;
    unsigned value_size;
} value_tables[] = {
    {"Type", "EntryTypeNameOffset", "EntrySizeOffset", "sizeof ", 8},
    {"IntConstant", "EntryNameOffset", "EntryValueOffset", "const ", 4},
    {"LongConstant", "EntryNameOffset", "EntryValueOffset", "const ", 8},
};

static void scan_values(struct table_scan *scan, const struct value_table *table)
{
    uint64_t entry = exported_word(scan, table->name, "s");
    uint64_t stride = exported_word(scan, table->name, "EntryArrayStride");
    uint64_t name_column = exported_word(scan, table->name, table->name_column);
    uint64_t value_column = exported_word(scan, table->name, table->value_column);
    for (unsigned i = 0; i < ENTRY_LIMIT; i++, entry += stride) {
        const char *name = name_at(scan, entry + name_column);
        if (!name) {
            return;
        }
        add_entry(scan, table->prefix, name,
                  probe_unsigned(&scan->probe, entry + value_column, table->value_size));
    }
}

static void index_entries(struct hotspot_tables *tables, struct bytes fact)
{
    struct cursor cursor = cursor_over(fact, LITTLE_ENDIAN_64);
    while (cursor_more(&cursor)) {
        const char *name = cursor_string(&cursor);
        uint64_t value = cursor_u64(&cursor);
        if (!cursor.failed &&
            interner_add(&tables->names, bytes_of_string(name)) == tables->values.count) {
            VECTOR_PUSH(&tables->values, value);
        }
    }
}

/* Keeps the flags that choose between implementations, a fifth of the whole. */
static void scan_flags(struct table_scan *scan)
{
    CLEANUP(hotspot_tables_deinit) struct hotspot_tables tables = {0};
    index_entries(&tables, buffer_bytes(scan->fact));
    struct probe *probe = &scan->probe;
    uint64_t flag = probe_word(probe, hotspot_tables_find(&tables, "JVMFlag::flags|Flag::flags"));
    uint64_t count =
        probe_word(probe, hotspot_tables_find(&tables, "JVMFlag::numFlags|Flag::numFlags"));
    uint64_t size = hotspot_tables_find(&tables, "sizeof JVMFlag|sizeof Flag");
    uint64_t name_field = hotspot_tables_find(&tables, "JVMFlag::_name|Flag::_name");
    uint64_t address_field = hotspot_tables_find(&tables, "JVMFlag::_addr|Flag::_addr");
    for (uint64_t i = 0; i < min_u64(count, ENTRY_LIMIT); i++, flag += size) {
        const char *name = name_at(scan, flag + name_field);
        if (name && (text_starts_with(name, "Use") || strcmp(name, "ZGenerational") == 0)) {
            add_entry(scan, "flag ", name, probe_word(probe, flag + address_field));
        }
    }
}

static void find_tables(struct target *target, const struct module *module, UNUSED void *context,
                        struct buffer *fact)
{
    struct table_scan scan = {target, module, {.memory = target->unrecorded}, .fact = fact};
    scan_fields(&scan);
    for (size_t i = 0; i < COUNT_OF(value_tables); i++) {
        scan_values(&scan, &value_tables[i]);
    }
    scan_flags(&scan);
    arena_deinit(&scan.names);
}

void hotspot_tables_init(struct hotspot_tables *tables, struct target *target,
                         const struct module *module)
{
    *tables = (struct hotspot_tables){0};
    index_entries(tables, target_fact(target, module, "hotspot.tables", find_tables, NULL));
}

void hotspot_tables_deinit(struct hotspot_tables *tables)
{
    interner_deinit(&tables->names);
    VECTOR_DEINIT(&tables->values);
}

uint64_t hotspot_tables_find(const struct hotspot_tables *tables, const char *names)
{
    while (*names) {
        size_t length = strcspn(names, "|");
        uint32_t number;
        if (interner_find(&tables->names, (struct bytes){(const uint8_t *)names, length},
                          &number)) {
            return tables->values.items[number];
        }
        names += length + (names[length] != '\0');
    }
    return ABSENT;
}
