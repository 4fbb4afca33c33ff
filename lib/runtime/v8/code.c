#include "runtime/v8/code.h"

#include "base/text.h"
#include "runtime/v8/heap.h"

enum {
    /* Instructions start at a multiple of 32 or 64, after a header of a multiple of 16. */
    STREAM_ALIGNMENT = 16,
    STREAM_HEADER_LIMIT = 128,
    CODE_SIZE_LIMIT = MIB,
    /* Pages of the heap, in src/base/build_config.h. Only a large object reaches into the next. */
    HEAP_PAGE_SIZE = 256 * KIB,
    SAFEPOINT_LIMIT = 256 * KIB,
};

/* src/objects/code-kind.h */
enum { REGEXP_KIND = 3 };
/* src/codegen/maglev-safepoint-table.h of V8 12.4 to 14.6. */
enum { MAGLEV_SAFEPOINT_HEADER = 16, MAGLEV_SPILL_SIZE = 1 };

bool v8_is_builtin(struct v8 *v8, uint64_t address)
{
    address = v8_original_address(v8, address);
    if (address - v8->module->start >= v8->module->end - v8->module->start) {
        return false;
    }
    static const bool verdicts[] = {false, true};
    const bool **verdict = (const bool **)(void *)map_slot(&v8->builtin_verdicts, address);
    if (!*verdict) {
        struct cfi_program program;
        *verdict =
            &verdicts[mappings_is_code(&v8->target->snapshot->mappings, address) &&
                      cfi_lookup_find(&v8->tables, v8->module, address, &program) == CFI_ABSENT];
    }
    return **verdict;
}

/* The distance from a second mapping of the module's file to the first. */
static void find_distance(struct target *target, const struct module *module, void *context,
                          struct buffer *value)
{
    const struct mapping *copy = context;
    const struct mappings *mappings = &target->snapshot->mappings;
    for (size_t i = 0; copy->path && i < mappings->count; i++) {
        const struct mapping *first = &mappings->items[i];
        if (first->start >= module->start && first->end <= module->end &&
            (first->flags & MAPPING_EXECUTE) && text_equal(first->path, copy->path) &&
            copy->file_offset - first->file_offset < first->end - first->start) {
            fact_append_u64(value,
                            first->start - first->file_offset - (copy->start - copy->file_offset));
            return;
        }
    }
}

uint64_t v8_original_address(struct v8 *v8, uint64_t address)
{
    const struct snapshot *snapshot = v8->target->snapshot;
    const struct mapping *mapping = mappings_find(&snapshot->mappings, address);
    if (!mapping || !(mapping->flags & MAPPING_EXECUTE) ||
        snapshot_find_module(snapshot, address)) {
        return address;
    }
    uint64_t **distance = (uint64_t **)map_slot(&v8->copy_distances, mapping->start);
    if (!*distance) {
        *distance = ARENA_NEW(&v8->arena, uint64_t, 1);
        **distance =
            fact_read_u64(target_fact_at(v8->target, v8->module, "v8.builtins", mapping->start,
                                         find_distance, without_const(mapping)));
    }
    return address + **distance;
}

bool v8_read_code(const struct v8 *v8, uint64_t address, struct v8_code *code)
{
    const struct v8_layout *layout = &v8->layout;
    struct probe probe = {v8->memory, address == 0};
    uint64_t kind =
        probe_unsigned(&probe, address + layout->code.flags, 1) & layout->code.kind_mask;
    *code = (struct v8_code){
        .address = address,
        .start = layout_has(layout->code.start) ? probe_word(&probe, address + layout->code.start)
                                                : address + layout->code.stream_header,
        .size = probe_u32(&probe, address + layout->code.size),
        .is_regexp = kind == REGEXP_KIND,
    };
    /* Maglev and TurboFan follow the baseline in src/objects/code-kind.h. */
    if (kind >= layout->code.baseline_kind && kind - layout->code.baseline_kind < V8_TURBOFAN) {
        code->tier = V8_BASELINE + (enum v8_tier)(kind - layout->code.baseline_kind);
    }
    return !probe.failed;
}

/* Until V8 11, the Code object holds its instructions itself. */
static bool read_stream(const struct v8 *v8, uint64_t stream, struct v8_code *code)
{
    const struct v8_layout *layout = &v8->layout;
    struct v8_object object = v8_object_of(v8, stream + 1);
    /* Instructions hold pointers too, but a map's own map is that of maps. */
    if (object.type != layout->type.instruction_stream ||
        v8_object_at(v8, object.address).type != layout->type.map) {
        return false;
    }
    uint64_t address = layout_has(layout->code.stream_code)
                           ? v8_member(v8, stream, layout->code.stream_code, layout->type.code)
                           : stream;
    return v8_read_code(v8, address, code) && code->start - stream <= STREAM_HEADER_LIMIT;
}

static bool stream_holds(const struct v8 *v8, uint64_t stream, uint64_t address,
                         struct v8_code *code)
{
    return stream && read_stream(v8, stream, code) && address - code->start < code->size;
}

static bool is_codeless(const struct v8 *v8, uint64_t address)
{
    for (size_t i = 0; i < v8->codeless.count; i++) {
        if (extent_holds(v8->codeless.items[i], address)) {
            return true;
        }
    }
    return false;
}

/* A cheap test that rejects most words without reading what they point to. */
static bool looks_like_map(uint64_t word)
{
    enum { ADDRESS_BITS = 47 };
    return word % V8_WORD == 1 && word >> ADDRESS_BITS == 0 && word > UINT32_MAX;
}

static uint64_t search_back(struct v8 *v8, uint64_t address, uint64_t floor, bool *met_code)
{
    struct v8 unrecorded = *v8;
    unrecorded.memory = v8->target->unrecorded;
    struct v8_code code;
    for (uint64_t at = align_down(address, STREAM_ALIGNMENT); at >= floor; at -= STREAM_ALIGNMENT) {
        uint64_t word;
        if (!memory_read_word(unrecorded.memory, at, &word)) {
            break;
        }
        if (looks_like_map(word) && read_stream(&unrecorded, at, &code)) {
            *met_code = true;
            return address - code.start < code.size ? at : 0;
        }
    }
    return 0;
}

/* One page of V8's heap can be several mappings, since it changes the access to parts of it. */
static uint64_t readable_start(const struct mappings *mappings, const struct mapping *mapping,
                               uint64_t floor)
{
    while (mapping->start > floor && mapping > mappings->items &&
           mapping[-1].end == mapping->start && (mapping[-1].flags & MAPPING_READ) &&
           mapping[-1].inode == 0) {
        mapping--;
    }
    return max_u64(mapping->start, floor);
}

struct code_search {
    struct v8 *v8;
    uint64_t address;
};

static void find_stream(struct target *target, UNUSED const struct module *module, void *context,
                        struct buffer *value)
{
    struct v8 *v8 = ((struct code_search *)context)->v8;
    uint64_t address = ((struct code_search *)context)->address;
    const struct mapping *mapping = mappings_find(&target->snapshot->mappings, address);
    if (is_codeless(v8, address)) {
        return;
    }
    uint64_t *known = map_get(&v8->code_starts, address);
    struct v8_code code;
    uint64_t stream = known && stream_holds(v8, *known, address, &code) ? *known : 0;
    if (!stream) {
        bool met_code = false;
        uint64_t floor = max_u64(address, CODE_SIZE_LIMIT + V8_WORD) - CODE_SIZE_LIMIT;
        floor = mapping ? readable_start(&target->snapshot->mappings, mapping, floor) : floor;
        stream = search_back(v8, address, floor, &met_code);
        if (!met_code && mapping) {
            uint64_t start = max_u64(mapping->start, align_down(address, HEAP_PAGE_SIZE));
            VECTOR_PUSH(&v8->codeless, (struct extent){start, address + 1 - start});
        }
        *map_slot(&v8->code_starts, address) = arena_copy(&v8->arena, &stream, sizeof(stream));
    }
    if (stream) {
        fact_append_u64(value, stream);
    }
}

bool v8_find_code(struct v8 *v8, uint64_t address, struct v8_code *code)
{
    if (snapshot_find_module(v8->target->snapshot, v8_original_address(v8, address))) {
        return false;
    }
    struct code_search search = {v8, address};
    uint64_t stream = fact_read_u64(
        target_changing_fact_at(v8->target, "v8.code", address, find_stream, &search));
    return stream_holds(v8, stream, address, code);
}

uint64_t v8_deoptimization_data(const struct v8 *v8, const struct v8_code *code)
{
    return code->tier >= V8_MAGLEV
               ? v8_object_at(v8, code->address + v8->layout.code.deoptimization).address
               : 0;
}

bool v8_code_is_of(const struct v8 *v8, const struct v8_code *code, uint64_t shared)
{
    const struct v8_layout *layout = &v8->layout;
    if (code->tier == V8_BASELINE) {
        uint64_t bytecode = v8_baseline_bytecode(v8, code->address);
        return bytecode && bytecode == v8_bytecode_of(v8, shared);
    }
    struct v8_object owner = v8_object_at(
        v8, v8_item_address(v8, v8_deoptimization_data(v8, code), layout->deoptimization.shared));
    if (owner.type == layout->type.shared_wrapper) {
        owner = v8_object_at(v8, owner.address + layout->shared.in_wrapper);
    }
    return owner.address == shared && shared != 0;
}

struct safepoint_table {
    uint64_t entries, count, entry_size;
    size_t pc_size, index_size;
};

/* The table follows the instructions. Its fields are as wide as its header says. */
static struct safepoint_table read_safepoint_header(const struct v8 *v8, const struct v8_code *code)
{
    enum { SIZE_MASK = 7, REGISTERS_SHIFT = 1, PC_SHIFT = 4, INDEX_SHIFT = 7 };
    const struct v8_layout *layout = &v8->layout;
    bool is_maglev = code->tier == V8_MAGLEV;
    uint64_t header = code->start + code->size;
    struct probe probe = {v8->memory, is_maglev && layout->version < V8_OF_NODE_22};
    uint64_t count = probe_u32(&probe, header + layout->code.safepoint_count);
    uint32_t sizes = probe_u32(&probe, header + layout->code.safepoint_count + sizeof(uint32_t));
    struct safepoint_table table = {
        .entries = header + (is_maglev ? MAGLEV_SAFEPOINT_HEADER : layout->code.safepoint_header),
        .pc_size = sizes >> PC_SHIFT & SIZE_MASK,
        .index_size = sizes >> INDEX_SHIFT & SIZE_MASK,
    };
    table.entry_size = 2 * table.pc_size + table.index_size +
                       (sizes >> REGISTERS_SHIFT & SIZE_MASK) + (is_maglev ? MAGLEV_SPILL_SIZE : 0);
    bool has_deoptimizations = (sizes & 1) && table.pc_size > 0 && table.index_size > 0;
    table.count = has_deoptimizations && count * table.entry_size <= SAFEPOINT_LIMIT ? count : 0;
    return table;
}

/* The first entry whose call returns at or after the offset. The last entry's must. */
static uint64_t search_calls(const struct v8 *v8, const struct safepoint_table *table,
                             uint64_t offset)
{
    uint64_t low = 0;
    for (uint64_t high = table->count - 1; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (peek_unsigned(v8->memory, table->entries + middle * table->entry_size, table->pc_size) <
            offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return table->entries + low * table->entry_size;
}

bool v8_find_safepoint(struct v8 *v8, const struct v8_code *code, uint64_t return_offset,
                       struct v8_safepoint *safepoint)
{
    struct safepoint_table table = read_safepoint_header(v8, code);
    if (table.count == 0) {
        return false;
    }
    /* The exits that a return is redirected to come after every call. */
    uint64_t last = table.entries + (table.count - 1) * table.entry_size;
    struct extent all = {table.entries, table.count * table.entry_size};
    if (return_offset <= peek_unsigned(v8->memory, last, table.pc_size)) {
        all = (struct extent){search_calls(v8, &table, return_offset), table.entry_size};
    }
    struct cursor entries = v8_read_bytes(v8, all, SAFEPOINT_LIMIT, &v8->scratch[0]);
    while (cursor_more(&entries)) {
        struct cursor entry = cursor_slice(&entries, table.entry_size);
        safepoint->return_offset = cursor_unsigned(&entry, table.pc_size);
        safepoint->deoptimization_index = cursor_unsigned(&entry, table.index_size);
        if (cursor_unsigned(&entry, table.pc_size) == return_offset + 1 ||
            safepoint->return_offset == return_offset) {
            return !entry.failed;
        }
    }
    return false;
}
