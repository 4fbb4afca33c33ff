#include "runtime/hotspot/vm/tables.h"

#include "base/text.h"
#include "runtime/layout.h"
#include "runtime/peek.h"

#include <stdio.h>

enum { ENTRY_LIMIT = 16 * KIB, NAME_LIMIT = 256 };

/* runtime/flags/jvmFlag.hpp. The class is called Flag in JDK 8. */
#define FLAG_ARRAY "JVMFlag::flags|Flag::flags"
#define FLAG_COUNT "JVMFlag::numFlags|Flag::numFlags"
#define FLAG_SIZE "sizeof JVMFlag|sizeof Flag"
#define FLAG_NAME "JVMFlag::_name|Flag::_name"
#define FLAG_ADDRESS "JVMFlag::_addr|Flag::_addr"

struct table_scan {
    struct target *target;
    const struct module *module;
    struct probe probe;
    struct interner wanted; /* whole names, and the "Type::" of each field's */
    struct buffer name;     /* of the entry at hand */
    struct arena scratch;
    struct buffer *fact;
};

void hotspot_tables_want(struct interner *wanted, const char *names)
{
    while (*names) {
        size_t length = strcspn(names, "|");
        const char *scope = memmem(names, length, "::", 2);
        interner_add(wanted, (struct bytes){(const uint8_t *)names, length});
        if (scope) {
            interner_add(wanted, (struct bytes){(const uint8_t *)names, (size_t)(scope - names)});
        }
        names += length + (names[length] != '\0');
    }
}

/* The value of the exported variable gHotSpotVM<table><suffix>. */
static uint64_t exported_word(struct table_scan *scan, const char *table, const char *suffix)
{
    char name[NAME_LIMIT];
    snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, suffix);
    return probe_word(&scan->probe, target_exported_symbol(scan->target, scan->module, name));
}

/* NULL at the end of a table. Valid until the next call. */
static const char *string_at(struct table_scan *scan, uint64_t pointer)
{
    arena_reset(&scan->scratch);
    return peek_string(scan->probe.memory, &scan->scratch, pointer, NAME_LIMIT);
}

static bool is_wanted(const struct table_scan *scan, const char *name, size_t length)
{
    uint32_t number;
    return interner_find(&scan->wanted, (struct bytes){(const uint8_t *)name, length}, &number);
}

/* Keeps the entry if its name, the first `prefix` bytes of `scan->name` and `rest`, is wanted. */
static void offer(struct table_scan *scan, size_t prefix, const char *rest, uint64_t value_address,
                  size_t value_size)
{
    scan->name.count = prefix;
    buffer_append_string(&scan->name, rest);
    const char *name = buffer_string(&scan->name);
    if (is_wanted(scan, name, scan->name.count) || text_starts_with(name, ROUTINE_PREFIX)) {
        layout_names_append(scan->fact, name,
                            probe_unsigned(&scan->probe, value_address, value_size));
    }
}

static size_t set_prefix(struct table_scan *scan, const char *first, const char *second)
{
    scan->name.count = 0;
    buffer_append_string(&scan->name, first);
    buffer_append_string(&scan->name, second);
    return scan->name.count;
}

/* A type's fields are listed together, and most types are passed over without reading those. */
static void scan_fields(struct table_scan *scan)
{
    uint64_t entry = exported_word(scan, "Struct", "s");
    uint64_t stride = exported_word(scan, "Struct", "EntryArrayStride");
    uint64_t type_column = exported_word(scan, "Struct", "EntryTypeNameOffset");
    uint64_t field_column = exported_word(scan, "Struct", "EntryFieldNameOffset");
    uint64_t static_column = exported_word(scan, "Struct", "EntryIsStaticOffset");
    uint64_t offset_column = exported_word(scan, "Struct", "EntryOffsetOffset");
    uint64_t address_column = exported_word(scan, "Struct", "EntryAddressOffset");
    uint64_t last_type = 0;
    size_t prefix = 0;
    for (unsigned i = 0; i < ENTRY_LIMIT; i++, entry += stride) {
        uint64_t type_address = probe_word(&scan->probe, entry + type_column);
        if (type_address != last_type || i == 0) {
            const char *type = string_at(scan, entry + type_column);
            if (!type) {
                return;
            }
            prefix = is_wanted(scan, type, strcspn(type, ":")) ? set_prefix(scan, type, "::") : 0;
            last_type = type_address;
        }
        const char *field = prefix ? string_at(scan, entry + field_column) : NULL;
        if (field) {
            bool is_static = probe_u32(&scan->probe, entry + static_column);
            offer(scan, prefix, field, entry + (is_static ? address_column : offset_column), 8);
        }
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
    size_t prefix = set_prefix(scan, table->prefix, "");
    for (unsigned i = 0; i < ENTRY_LIMIT; i++, entry += stride) {
        const char *name = string_at(scan, entry + name_column);
        if (!name) {
            return;
        }
        offer(scan, prefix, name, entry + value_column, table->value_size);
    }
}

static void scan_flags(struct table_scan *scan)
{
    CLEANUP(layout_names_deinit) struct layout_names names;
    layout_names_init(&names, buffer_bytes(scan->fact));
    struct layout_source tables = layout_names_source(&names, 0);
    uint64_t flag = probe_word(&scan->probe, layout_find(tables, FLAG_ARRAY));
    uint64_t count = probe_word(&scan->probe, layout_find(tables, FLAG_COUNT));
    uint64_t size = layout_find(tables, FLAG_SIZE);
    uint64_t name_field = layout_find(tables, FLAG_NAME);
    uint64_t address_field = layout_find(tables, FLAG_ADDRESS);
    size_t prefix = set_prefix(scan, "flag ", "");
    for (uint64_t i = 0; i < min_u64(count, ENTRY_LIMIT); i++, flag += size) {
        const char *name = string_at(scan, flag + name_field);
        if (name) {
            offer(scan, prefix, name, flag + address_field, 8);
        }
    }
}

static void find_tables(struct target *target, const struct module *module, void *context,
                        struct buffer *fact)
{
    wanted_lister *list_wanted = *(wanted_lister **)context;
    struct table_scan scan = {target, module, {.memory = target->unrecorded}, .fact = fact};
    list_wanted(&scan.wanted);
    hotspot_tables_want(&scan.wanted, ROUTINE_PREFIX "|" FLAG_ARRAY "|" FLAG_COUNT "|" FLAG_SIZE
                                                     "|" FLAG_NAME "|" FLAG_ADDRESS);
    scan_fields(&scan);
    for (size_t i = 0; i < COUNT_OF(value_tables); i++) {
        scan_values(&scan, &value_tables[i]);
    }
    scan_flags(&scan);
    interner_deinit(&scan.wanted);
    buffer_deinit(&scan.name);
    arena_deinit(&scan.scratch);
}

struct bytes hotspot_tables_read(struct target *target, const struct module *module,
                                 wanted_lister *list_wanted)
{
    return target_fact(target, module, "hotspot.tables", find_tables, &list_wanted);
}
