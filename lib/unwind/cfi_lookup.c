#include "unwind/cfi_lookup.h"

#include "unwind/cfi_entry.h"
#include "unwind/dwarf_constants.h"

enum {
    HEADER_VERSION = 1,
    HEADER_SIZE_LIMIT = 4 + 2 * sizeof(uint64_t),
    SEARCH_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, /* the only one that linkers write */
    SEARCH_ENTRY_SIZE = 2 * sizeof(int32_t),
};

struct search_table {
    uint64_t eh_frame, entries, count;
};

static enum cfi_lookup_status read_search_table(struct memory *memory, struct extent header,
                                                struct search_table *table)
{
    *table = (struct search_table){0};
    uint8_t raw[HEADER_SIZE_LIMIT];
    struct cursor cursor =
        memory_cursor(memory, header.address, raw, min_u64(header.size, sizeof(raw)));
    if (cursor.failed) {
        return CFI_NOT_CAPTURED;
    }
    uint8_t version = cursor_u8(&cursor);
    uint8_t pointer_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor);
    uint8_t entry_encoding = cursor_u8(&cursor);
    if (version != HEADER_VERSION) {
        return CFI_ABSENT;
    }
    table->eh_frame = cfi_read_pointer(&cursor, pointer_encoding, header.address);
    uint64_t count = cfi_read_pointer(&cursor, count_encoding, header.address);
    if (cursor.failed || entry_encoding != SEARCH_ENCODING || count == 0 ||
        count > header.size / SEARCH_ENTRY_SIZE) {
        return CFI_ABSENT;
    }
    table->entries = header.address + cursor.offset;
    table->count = count;
    return CFI_FOUND;
}

static enum cfi_lookup_status parse_covering(const struct cfi_lookup *lookup,
                                             const struct cfi_entry *entry, uint64_t address,
                                             struct cfi_program *program)
{
    if (!cfi_entry_parse(entry, lookup->target->arch->encoding, program)) {
        return CFI_DAMAGED;
    }
    return address >= program->start && address < program->end ? CFI_FOUND : CFI_ABSENT;
}

enum cfi_lookup_status cfi_lookup_read(struct cfi_lookup *lookup, uint64_t fde_address,
                                       uint64_t address, struct cfi_program *program)
{
    arena_reset(&lookup->scratch);
    struct cfi_entry entry;
    enum cfi_entry_status status =
        cfi_entry_read(&(struct cfi_table){.memory = lookup->target->memory}, fde_address,
                       &lookup->scratch, &entry);
    if (status != CFI_ENTRY_FDE) {
        return status == CFI_ENTRY_NOT_CAPTURED ? CFI_NOT_CAPTURED : CFI_DAMAGED;
    }
    return parse_covering(lookup, &entry, address, program);
}

static enum cfi_lookup_status search_header(struct cfi_lookup *lookup, struct extent header,
                                            uint64_t address, struct cfi_program *program)
{
    struct probe probe = {.memory = lookup->target->memory};
    struct search_table table;
    enum cfi_lookup_status status = read_search_table(probe.memory, header, &table);
    if (status != CFI_FOUND) {
        return status;
    }
    uint64_t low = 0;
    for (uint64_t high = table.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (probe_i32(&probe, table.entries + middle * SEARCH_ENTRY_SIZE) <=
            (int64_t)(address - header.address)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    int64_t fde =
        low > 0 ? probe_i32(&probe, table.entries + low * SEARCH_ENTRY_SIZE - sizeof(int32_t)) : 0;
    if (probe.failed || low == 0) {
        return probe.failed ? CFI_NOT_CAPTURED : CFI_ABSENT;
    }
    return cfi_lookup_read(lookup, header.address + (uint64_t)fde, address, program);
}

/* In the order in which they are tried. Each is indexed only when it is reached. */
enum table_source { LOADED_EH_FRAME, MODULE_DEBUG_FRAME, SEPARATE_DEBUG_FRAME, TABLE_SOURCE_COUNT };

struct indexed_function {
    uint64_t start, end, fde_address;
};

struct table_index {
    bool built;
    struct memory section;
    struct cfi_table table;
    VECTOR(struct indexed_function) functions;
};

struct module_index {
    struct table_index tables[TABLE_SOURCE_COUNT];
};

static struct extent open_section(struct table_index *index, struct object *object,
                                  const struct module *module, bool debug_frame)
{
    struct object_section section;
    if (!object ||
        !object->format->section(object, debug_frame ? ".debug_frame" : ".eh_frame", &section)) {
        return (struct extent){0};
    }
    uint64_t address = debug_frame ? 0 : section.address;
    index->section = memory_of_bytes(address, section.contents, object->encoding);
    index->table = (struct cfi_table){&index->section, module->bias, debug_frame};
    return (struct extent){address, section.contents.size};
}

static struct extent open_table(struct target *target, const struct module *module,
                                enum table_source source, struct table_index *index)
{
    if (source != LOADED_EH_FRAME) {
        struct object *object = source == MODULE_DEBUG_FRAME ? target_open_module(target, module)
                                                             : target_open_debug(target, module);
        return open_section(index, object, module, true);
    }
    index->table = (struct cfi_table){.memory = target->unrecorded};
    struct search_table search;
    if (module->eh_frame.size > 0 ||
        read_search_table(target->unrecorded, module->eh_frame_header, &search) == CFI_FOUND) {
        return module->eh_frame;
    }
    if (search.eh_frame >= module->start && search.eh_frame < module->end) {
        return (struct extent){search.eh_frame, module->end - search.eh_frame};
    }
    return open_section(index, target_open_module(target, module), module, false);
}

static void build_index(struct cfi_lookup *lookup, const struct module *module,
                        struct extent extent, struct table_index *index)
{
    struct cfi_entry entry;
    for (uint64_t offset = 0; offset < extent.size; offset += entry.fde.size) {
        arena_reset(&lookup->scratch);
        enum cfi_entry_status status =
            cfi_entry_read(&index->table, extent.address + offset, &lookup->scratch, &entry);
        if (entry.fde.size == 0) {
            break;
        }
        /* The entry of a function that the linker dropped starts at zero. */
        struct cfi_program program;
        if (status == CFI_ENTRY_FDE &&
            cfi_entry_parse(&entry, lookup->target->arch->encoding, &program) &&
            program.start > module->start && program.end > program.start) {
            VECTOR_PUSH(&index->functions,
                        (struct indexed_function){program.start, program.end, entry.fde_address});
        }
    }
    VECTOR_SORT_BY_KEY(&index->functions);
}

static const struct table_index *index_of(struct cfi_lookup *lookup, const struct module *module,
                                          enum table_source source)
{
    void **slot = map_slot(&lookup->indexes, module->start);
    if (!*slot) {
        *slot = allocate_zeroed(1, sizeof(struct module_index));
        VECTOR_PUSH(&lookup->index_list, *slot);
    }
    struct table_index *index = &((struct module_index *)*slot)->tables[source];
    if (!index->built) {
        index->built = true;
        build_index(lookup, module, open_table(lookup->target, module, source, index), index);
    }
    return index;
}

struct entry_query {
    struct cfi_lookup *lookup;
    uint64_t address;
};

static void find_unindexed(UNUSED struct target *target, const struct module *module, void *context,
                           struct buffer *value)
{
    const struct entry_query *query = context;
    for (enum table_source source = 0; source < TABLE_SOURCE_COUNT; source++) {
        const struct table_index *index = index_of(query->lookup, module, source);
        const struct indexed_function *functions = index->functions.items;
        size_t below = count_at_or_below(functions, index->functions.count, sizeof(*functions),
                                         query->address);
        struct cfi_entry entry;
        if (below > 0 && query->address < functions[below - 1].end &&
            cfi_entry_read(&index->table, functions[below - 1].fde_address, &query->lookup->scratch,
                           &entry) == CFI_ENTRY_FDE) {
            fact_append_u64(value, entry.debug_frame);
            fact_append_u64(value, entry.fde_address);
            fact_append_u64(value, entry.bias);
            fact_append_u64(value, entry.cie.size);
            buffer_append(value, entry.cie.data, entry.cie.size);
            buffer_append(value, entry.fde.data, entry.fde.size);
            return;
        }
    }
}

enum cfi_lookup_status cfi_lookup_find(struct cfi_lookup *lookup, const struct module *module,
                                       uint64_t address, struct cfi_program *program)
{
    enum cfi_lookup_status status =
        module->flags & MODULE_NO_HEADERS
            ? CFI_NOT_CAPTURED
            : search_header(lookup, module->eh_frame_header, address, program);
    if (status == CFI_FOUND) {
        return status;
    }
    struct entry_query query = {lookup, address};
    struct cursor fact =
        cursor_over(target_fact_at(lookup->target, module, "fde", address, find_unindexed, &query),
                    LITTLE_ENDIAN_64);
    struct cfi_entry entry = {.debug_frame = cursor_u64(&fact) != 0};
    entry.fde_address = cursor_u64(&fact);
    entry.bias = cursor_u64(&fact);
    entry.cie = cursor_bytes(&fact, cursor_u64(&fact));
    entry.fde = cursor_bytes(&fact, cursor_left(&fact));
    return fact.failed ? status : parse_covering(lookup, &entry, address, program);
}

void cfi_lookup_prepare(struct cfi_lookup *lookup, const struct module *module)
{
    if (module->eh_frame_header.size == 0 && module->compact_unwind.size == 0) {
        index_of(lookup, module, LOADED_EH_FRAME);
        index_of(lookup, module, MODULE_DEBUG_FRAME);
    }
}

void cfi_lookup_deinit(struct cfi_lookup *lookup)
{
    for (size_t i = 0; i < lookup->index_list.count; i++) {
        for (size_t source = 0; source < TABLE_SOURCE_COUNT; source++) {
            VECTOR_DEINIT(&lookup->index_list.items[i]->tables[source].functions);
        }
        free(lookup->index_list.items[i]);
    }
    VECTOR_DEINIT(&lookup->index_list);
    map_deinit(&lookup->indexes);
    arena_deinit(&lookup->scratch);
}
