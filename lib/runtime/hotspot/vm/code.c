#include "runtime/hotspot/vm/code.h"

#include "base/text.h"

enum { NAME_LIMIT = 256, HEADER_LIMIT = KIB, INLINE_DEPTH_LIMIT = 256 };

static const struct code_heap *heap_of(const struct hotspot *vm, uint64_t address)
{
    for (size_t i = 0; i < vm->globals.heap_count; i++) {
        const struct code_heap *heap = &vm->globals.heaps[i];
        if (address >= heap->start && address < heap->end) {
            return heap;
        }
    }
    return NULL;
}

bool hotspot_in_code_cache(const struct hotspot *vm, uint64_t address)
{
    return heap_of(vm, address) != NULL;
}

/*
 * memory/heap.cpp, JDK 8 to 25. Each byte of the segment map says how far to go back towards the
 * first segment of its block.
 */
static uint64_t find_blob_start(struct hotspot *vm, const struct code_heap *heap, uint64_t pc)
{
    enum { FREE = 0xff, HOP_LIMIT = 64 * KIB };
    struct probe probe = hotspot_probe(vm);
    uint64_t segment = (pc - heap->start) >> heap->segment_shift;
    for (unsigned hops = 0; hops < HOP_LIMIT; hops++) {
        uint64_t back = probe_unsigned(&probe, heap->segment_map + segment, 1);
        if (back == FREE || back > segment) {
            break;
        }
        if (back == 0) {
            uint64_t block = heap->start + (segment << heap->segment_shift);
            bool used = probe_unsigned(&probe, block + vm->layout.code.block_used, 1);
            return used ? block + vm->layout.code.block_size : 0;
        }
        segment -= back;
    }
    return 0;
}

/* The names are those of code/codeBlob.cpp, nmethod.cpp and runtime/stubRoutines.cpp. */
static enum blob_kind kind_of_name(const char *name)
{
    static const struct {
        const char *prefix;
        enum blob_kind kind;
    } kinds[] = {
        {"nmethod", BLOB_COMPILED},
        {"native nmethod", BLOB_NATIVE_WRAPPER},
        {"I2C/C2I adapters", BLOB_ADAPTER},
        {"MethodHandles adapters", BLOB_ADAPTER},
        {"vtable chunks", BLOB_DISPATCH},
        {"InlineCacheBuffer", BLOB_DISPATCH},
        {"DeoptimizationBlob", BLOB_DEOPTIMIZER},
        {"UncommonTrapBlob", BLOB_DEOPTIMIZER},
        {"StubRoutines (continuation", BLOB_CONTINUATION},
        {"upcall_stub", BLOB_UPCALL},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (text_starts_with(name, kinds[i].prefix)) {
            return kinds[i].kind;
        }
    }
    return BLOB_STUB;
}

/* `base` plus the 32-bit offset in a field of the blob. */
static uint64_t offset_from(struct probe *probe, const struct blob *blob, uint64_t base,
                            uint64_t field)
{
    return base + (uint64_t)(int64_t)probe_i32(probe, blob->start + field);
}

/* An address that some releases keep whole, and others as an offset from the blob. */
static uint64_t address_in(struct probe *probe, const struct blob *blob, uint64_t pointer_field,
                           uint64_t offset_field)
{
    return layout_has(pointer_field) ? probe_word(probe, blob->start + pointer_field)
                                     : offset_from(probe, blob, blob->start, offset_field);
}

static void read_debug_layout(const struct hotspot_layout *layout, struct probe *probe,
                              struct blob *blob)
{
    uint64_t start = blob->start;
    uint64_t positions_end;
    if (!layout_has(layout->nmethod.immutable_data)) {
        blob->positions = offset_from(probe, blob, start, layout->nmethod.positions_offset);
        positions_end = offset_from(probe, blob, start, layout->nmethod.dependencies_offset);
        blob->scopes =
            address_in(probe, blob, layout->nmethod.scopes_begin, layout->nmethod.scopes_offset);
        blob->metadata = offset_from(probe, blob, start, layout->nmethod.metadata_offset);
    } else {
        uint64_t data = probe_word(probe, start + layout->nmethod.immutable_data);
        blob->positions = offset_from(probe, blob, data, layout->nmethod.positions_offset);
        blob->scopes = offset_from(probe, blob, data, layout->nmethod.scopes_offset);
        positions_end = blob->scopes;
        blob->metadata =
            layout_has(layout->blob.mutable_data)
                ? offset_from(probe, blob, probe_word(probe, start + layout->blob.mutable_data),
                              layout->blob.relocation_size)
                : offset_from(probe, blob, start, layout->blob.data_offset) +
                      probe_unsigned(probe, start + layout->nmethod.metadata_offset, 2);
    }
    uint64_t objects = layout->nmethod.oops_offset;
    blob->objects =
        offset_from(probe, blob, start, layout_has(objects) ? objects : layout->blob.data_offset);
    blob->position_count =
        (uint32_t)(positions_end - blob->positions) / max_u64(layout->position.size, 1);
}

static bool read_nmethod(struct hotspot *vm, struct probe *probe, struct blob *blob)
{
    const struct hotspot_layout *layout = &vm->layout;
    memory_touch(vm->memory, blob->start, min_u64(layout->nmethod.header_size, HEADER_LIMIT));
    blob->method = hotspot_method(vm, probe_word(probe, blob->start + layout->nmethod.method));
    blob->level = (unsigned)probe_unsigned(probe, blob->start + layout->nmethod.level, 1);
    if (blob->kind == BLOB_COMPILED) {
        blob->stubs_start = offset_from(probe, blob, blob->start, layout->nmethod.stub_offset);
        blob->original_pc_offset = offset_from(probe, blob, 0, layout->nmethod.original_pc);
        blob->deopt_handlers[0] =
            address_in(probe, blob, layout->nmethod.deopt_begin, layout->nmethod.deopt_offset);
        blob->deopt_handlers[1] = address_in(probe, blob, layout->nmethod.deopt_handle_begin,
                                             layout->nmethod.deopt_handle_offset);
        read_debug_layout(layout, probe, blob);
    }
    return blob->method != NULL;
}

static bool read_blob(struct hotspot *vm, struct blob *blob)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = hotspot_probe(vm);
    memory_touch(vm->memory, blob->start, min_u64(layout->blob.header_size, HEADER_LIMIT));
    blob->name = peek_string(vm->memory, &vm->arena, blob->start + layout->blob.name, NAME_LIMIT);
    if (!blob->name) {
        return false;
    }
    blob->kind = kind_of_name(blob->name);
    blob->end = offset_from(&probe, blob, blob->start, layout->blob.size);
    blob->code_start = address_in(&probe, blob, layout->blob.code_begin, layout->blob.code_offset);
    int32_t frame_words = probe_i32(&probe, blob->start + layout->blob.frame_size);
    blob->frame_size = frame_words > 0 ? (uint64_t)frame_words * WORD : 0;
    /* Newer releases keep only 16 bits of it, and no prologue is longer. */
    int16_t complete =
        (int16_t)probe_unsigned(&probe, blob->start + layout->blob.frame_complete, 2);
    blob->frame_complete = complete >= 0 ? blob->code_start + (uint64_t)complete : 0;
    bool is_nmethod = blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER;
    return (!is_nmethod || read_nmethod(vm, &probe, blob)) && !probe.failed;
}

const struct blob *hotspot_blob(struct hotspot *vm, uint64_t pc)
{
    const struct code_heap *heap = heap_of(vm, pc);
    if (!heap) {
        return NULL;
    }
    void **known = address_cache_slot(&vm->blob_of_pc, pc);
    if (*known) {
        return *known;
    }
    uint64_t start = find_blob_start(vm, heap, pc);
    void **cached = address_cache_slot(&vm->blobs, start);
    if (start && !*cached) {
        struct blob blob = {.start = start};
        *cached = read_blob(vm, &blob) ? arena_copy(&vm->arena, &blob, sizeof(blob)) : NULL;
    }
    struct blob *blob = *cached;
    *known = blob && pc >= blob->code_start && pc < blob->end ? blob : NULL;
    return *known;
}

/* The scope offset of the first position at or after `pc`; zero if there is none. */
static uint32_t find_position(struct hotspot *vm, const struct blob *blob, uint64_t pc, bool *exact)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = hotspot_probe(vm);
    int64_t wanted = (int64_t)(pc - blob->code_start);
    uint64_t low = 0;
    uint64_t high = blob->position_count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t position = blob->positions + middle * layout->position.size;
        if (probe_i32(&probe, position + layout->position.pc) < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    uint64_t position = blob->positions + low * layout->position.size;
    bool found = low < blob->position_count;
    *exact = found && probe_i32(&probe, position + layout->position.pc) == wanted;
    return found ? probe_u32(&probe, position + layout->position.scope) : 0;
}

/* Streams from before these were read lack them. */
static void read_value_offsets(struct hotspot *vm, uint64_t address, struct java_scope *scope)
{
    struct probe probe = hotspot_probe(vm);
    uint32_t locals = hotspot_unsigned5(vm, &probe, &address);
    hotspot_unsigned5(vm, &probe, &address); /* the operand stack */
    uint32_t monitors = hotspot_unsigned5(vm, &probe, &address);
    scope->locals = probe.failed ? 0 : locals;
    scope->monitors = probe.failed ? 0 : monitors;
}

/*
 * code/scopeDesc.cpp, JDK 8 to 25. A scope starts with its caller's offset, its method's number
 * from 1, and its index plus 1.
 */
static size_t read_chain(struct hotspot *vm, const struct blob *blob, uint32_t offset,
                         struct java_scope *chain)
{
    struct probe probe = hotspot_probe(vm);
    size_t count = 0;
    while (offset != 0 && count < INLINE_DEPTH_LIMIT) {
        uint64_t address = blob->scopes + offset;
        offset = hotspot_unsigned5(vm, &probe, &address);
        uint64_t number = hotspot_unsigned5(vm, &probe, &address);
        uint32_t index_plus_one = hotspot_unsigned5(vm, &probe, &address);
        struct java_method *method =
            hotspot_method(vm, probe_word(&probe, blob->metadata + (number - 1) * WORD));
        if (!method || index_plus_one > method->code_size) {
            return 0;
        }
        /* Index -1 is the method's entry, where a synchronized one takes its lock. */
        chain[count] =
            (struct java_scope){method, .index = index_plus_one ? (int32_t)index_plus_one - 1 : 0};
        read_value_offsets(vm, address, &chain[count++]);
    }
    return offset == 0 && count > 0 && chain[count - 1].method == blob->method ? count : 0;
}

const struct scopes *hotspot_scopes(struct hotspot *vm, const struct blob *blob, uint64_t pc)
{
    void **cached = address_cache_slot(&vm->scopes, pc);
    if (!*cached) {
        struct java_scope chain[INLINE_DEPTH_LIMIT];
        struct scopes scopes = {0};
        if (pc < blob->frame_complete) {
            chain[scopes.count++] = (struct java_scope){blob->method, .index = 0};
        } else {
            scopes.count = read_chain(vm, blob, find_position(vm, blob, pc, &scopes.exact), chain);
        }
        if (scopes.count == 0) {
            chain[scopes.count++] = (struct java_scope){blob->method, .index = OFFSET_UNKNOWN};
            scopes.exact = false;
        }
        scopes.items = arena_copy(&vm->arena, chain, scopes.count * sizeof(*chain));
        *cached = arena_copy(&vm->arena, &scopes, sizeof(scopes));
    }
    return *cached;
}

bool hotspot_has_position(struct hotspot *vm, const struct blob *blob, uint64_t pc)
{
    return hotspot_scopes(vm, blob, pc)->exact;
}
