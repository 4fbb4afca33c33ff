/*
 * What the tables leave out is from gc/z in JDK 11, 17, 21 and 25: zGlobals.hpp (granules),
 * zAddress.hpp (colours), zForwardingEntry.hpp, zHash.inline.hpp and zGeneration.hpp.
 */
#include "runtime/hotspot/heap/zgc.h"

enum { GRANULE_SHIFT = 21, PROBE_LIMIT = KIB };
enum generation { YOUNG, OLD, GENERATION_COUNT };

/* The hash table in which one page's objects are listed with their new places. */
struct forwarding {
    uint64_t page_start, entries, length;
    unsigned alignment_shift;
    unsigned index_shift, offset_shift; /* the parts of an entry */
    uint64_t empty;
};

/* Thomas Wang's 32-bit integer hash. */
static uint32_t hash_index(uint32_t key)
{
    key = (key << 15) - key - 1;
    key = (key ^ key >> 12) * 5;
    key = (key ^ key >> 4) * 2057;
    return key ^ key >> 16;
}

/* An object that is not listed has not moved yet. */
static uint64_t look_up(struct hotspot *vm, struct forwarding table, uint64_t offset)
{
    struct probe probe = hotspot_probe(vm);
    uint64_t index = (offset - table.page_start) >> (table.alignment_shift % 64);
    for (uint64_t i = 0; i < min_u64(table.length, PROBE_LIMIT); i++) {
        uint64_t slot = (hash_index((uint32_t)index) + i) & (table.length - 1);
        uint64_t entry = probe_word(&probe, table.entries + slot * WORD);
        if (probe.failed || entry == table.empty) {
            break;
        }
        if (entry >> table.index_shift == index) {
            return (entry & ((UINT64_C(1) << table.index_shift) - 1)) >> table.offset_shift;
        }
    }
    return offset;
}

/* ZGC's variables are reached through a structure of pointers to them. */
static uint64_t variable(struct hotspot *vm, const struct zgc_layout *layout, uint64_t field)
{
    uint64_t uncached = 0;
    uint64_t *address = field / WORD < COUNT_OF(vm->globals.zgc_variables)
                            ? &vm->globals.zgc_variables[field / WORD]
                            : &uncached;
    if (!*address) {
        *address = hotspot_word(vm, hotspot_word(vm, layout->globals) + field);
    }
    return hotspot_word(vm, *address);
}

static uint64_t heap_of(struct hotspot *vm, const struct zgc_layout *layout)
{
    return vm->globals.collector + layout->heap;
}

/* What a table with an entry for each granule of the heap holds for `offset`. */
static uint64_t granule_entry(struct hotspot *vm, const struct zgc_layout *layout, uint64_t table,
                              uint64_t offset)
{
    return hotspot_word(vm, hotspot_word(vm, table + layout->granule_map) +
                                (offset >> GRANULE_SHIFT) * WORD);
}

static uint64_t forward(struct hotspot *vm, const struct zgc_layout *layout, uint64_t table,
                        uint64_t offset)
{
    enum { INDEX_SHIFT = 46, OFFSET_SHIFT = 1 };
    uint64_t forwarding = granule_entry(vm, layout, table, offset);
    if (!forwarding) {
        return offset;
    }
    struct forwarding entries = {
        .page_start = hotspot_word(vm, forwarding + layout->range),
        .entries = forwarding + layout->forwarding_size,
        .length = hotspot_word(vm, forwarding + layout->length),
        .alignment_shift = (unsigned)hotspot_word(vm, forwarding + layout->alignment_shift),
        .index_shift = INDEX_SHIFT,
        .offset_shift = OFFSET_SHIFT,
    };
    return look_up(vm, entries, offset);
}

/* In JDK 11 the page itself holds the table. */
static uint64_t forward_in_page(struct hotspot *vm, const struct zgc_layout *layout,
                                uint64_t offset)
{
    enum { RELOCATING = 1, INDEX_SHIFT = 42, SMALL_SHIFT = 3, MEDIUM_SHIFT = 12 };
    uint64_t entry = granule_entry(vm, layout, heap_of(vm, layout) + layout->page_table, offset);
    if (!(entry & RELOCATING)) {
        return offset;
    }
    uint64_t page = entry - RELOCATING;
    uint64_t start = hotspot_word(vm, page + layout->range);
    bool is_small = hotspot_word(vm, page + layout->range + WORD) - start == 1U << GRANULE_SHIFT;
    struct forwarding entries = {
        .page_start = start,
        .entries = hotspot_word(vm, page + layout->page_forwarding),
        .length = hotspot_word(vm, page + layout->page_forwarding + WORD),
        .alignment_shift = is_small ? SMALL_SHIFT : MEDIUM_SHIFT,
        .index_shift = INDEX_SHIFT,
        .empty = UINT64_MAX,
    };
    return look_up(vm, entries, offset);
}

/* The colour is in the high bits, and the heap is mapped once for each colour. */
static uint64_t resolve_single_generation(struct hotspot *vm, uint64_t pointer)
{
    enum { OFFSET_BITS_OF_11 = 42 };
    const struct zgc_layout *layout =
        layout_has(vm->layout.old_zgc.globals) ? &vm->layout.old_zgc : &vm->layout.zgc;
    uint64_t good = variable(vm, layout, layout->good_mask);

    bool in_page = layout_has(layout->page_forwarding);
    uint64_t offset = pointer & (in_page ? (UINT64_C(1) << OFFSET_BITS_OF_11) - 1
                                         : variable(vm, layout, layout->offset_mask));
    if (pointer & variable(vm, layout, layout->weak_bad_mask)) {
        offset = in_page ? forward_in_page(vm, layout, offset)
                         : forward(vm, layout, heap_of(vm, layout) + layout->table, offset);
    }
    return good | offset;
}

/*
 * The fact "hotspot.zgc_tables": the addresses of the young and the old forwarding table, as u64.
 * A generation starts with its number, and pointers to the heap's allocator and page table.
 */
static void find_tables(struct target *target, UNUSED const struct module *module, void *context,
                        struct buffer *fact)
{
    struct hotspot *vm = context;
    const struct zgc_layout *layout = &vm->layout.zgc;
    struct probe probe = {.memory = target->unrecorded};
    uint64_t heap = heap_of(vm, layout);
    uint64_t tables[GENERATION_COUNT] = {0};
    for (uint64_t at = heap; at < heap + min_u64(layout->heap_size, MIB); at += WORD) {
        if (probe_word(&probe, at) == heap + layout->page_allocator &&
            probe_word(&probe, at + WORD) == heap + layout->page_table) {
            uint64_t number = probe_unsigned(&probe, at - WORD, 1);
            if (number < GENERATION_COUNT && !tables[number]) {
                tables[number] = at + 2 * WORD;
            }
        }
    }
    fact_append_u64(fact, tables[YOUNG]);
    fact_append_u64(fact, tables[OLD]);
}

static uint64_t forward_in(struct hotspot *vm, enum generation generation, uint64_t address)
{
    const struct zgc_layout *layout = &vm->layout.zgc;
    uint64_t *table = &vm->globals.zgc_tables[generation];
    if (!*table) {
        struct cursor tables =
            cursor_over(target_fact(vm->target, vm->module, "hotspot.zgc_tables", find_tables, vm),
                        LITTLE_ENDIAN_64);
        cursor_skip(&tables, (uint64_t)generation * sizeof(uint64_t));
        *table = cursor_u64(&tables);
    }
    uint64_t offset = address & variable(vm, layout, layout->offset_mask);
    return address - offset + forward(vm, layout, *table, offset);
}

enum { REMAP_SHIFT = 12, REMAP_MASK = 0xf, COLOUR_BITS = 16, BOTH_REMEMBERED = 0x30 };

/* One of four bits is set, or on AArch64 clear. */
static bool has_inverted_colour(uint64_t pointer)
{
    return __builtin_popcountll(pointer >> REMAP_SHIFT & REMAP_MASK) > 1;
}

/* Bit YOUNG flips each time that generation moves its objects, and so does bit OLD. */
static unsigned epoch_of(uint64_t pointer)
{
    uint64_t bits = (has_inverted_colour(pointer) ? ~pointer : pointer) >> REMAP_SHIFT;
    return (unsigned)__builtin_ctzll((bits & REMAP_MASK) | 1U << 3);
}

uint64_t hotspot_zgc_resolve(struct hotspot *vm, uint64_t pointer)
{
    if (!vm->globals.generational_zgc) {
        return resolve_single_generation(vm, pointer);
    }
    /* On x86 the address starts right above the one bit that is set. */
    unsigned epoch = epoch_of(pointer);
    uint64_t address =
        pointer >> (has_inverted_colour(pointer) ? COLOUR_BITS : REMAP_SHIFT + epoch + 1);
    unsigned stale = epoch ^ epoch_of(variable(vm, &vm->layout.zgc, vm->layout.zgc.load_good_mask));
    if (address == 0 || stale == 0) {
        return address;
    }
    bool old_to_old = (pointer & BOTH_REMEMBERED) == BOTH_REMEMBERED && (stale & 1U << OLD);
    uint64_t moved = stale & 1U << YOUNG && !old_to_old ? forward_in(vm, YOUNG, address) : address;
    return moved == address && stale & 1U << OLD ? forward_in(vm, OLD, address) : moved;
}

struct zgc_places hotspot_zgc_places(struct hotspot *vm, uint64_t reference)
{
    if (!vm->globals.zgc || reference == 0) {
        return (struct zgc_places){reference, reference};
    }
    /* A collection colours the frames that are on the heap (zContinuation.inline.hpp). */
    if (!vm->globals.generational_zgc || reference < 1U << COLOUR_BITS ||
        reference / 2 > variable(vm, &vm->layout.zgc, vm->layout.zgc.offset_mask)) {
        uint64_t address = hotspot_zgc_resolve(vm, reference);
        return (struct zgc_places){address, address};
    }
    uint64_t moved = forward_in(vm, YOUNG, reference);
    return (struct zgc_places){reference,
                               moved != reference ? moved : forward_in(vm, OLD, reference)};
}
