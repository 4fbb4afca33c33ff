/* From an address to its code: the runtime's map of ranges, and the heaps of the JIT compiler. */
#include "runtime/dotnet/dotnet.h"

/* RangeSectionMap, RangeSectionFragment, RangeSection, HeapList, RealCodeHeader (codeman.h, 8-10)
 */
enum { MAP_TOP_SHIFT = 49, MAP_BOTTOM_SHIFT = 17, MAP_LEVEL_BITS = 8, MAP_POINTER_TAG = 1 };
enum { FRAGMENT_START = 8, FRAGMENT_END = 16, FRAGMENT_SECTION = 24, FRAGMENT_LIMIT = 1024 };
enum { SECTION_FLAGS = 16, SECTION_MODULE = 32, SECTION_HEAP = 40 };
enum { SECTION_IS_COLLECTIBLE = 1 << 0, SECTION_IS_HEAP = 1 << 1, SECTION_IS_STUBS = 1 << 2 };
enum { HEAP_MAP_BASE = 32, HEAP_NIBBLE_MAP = 40 };
enum {
    HEADER_METHOD = 24,
    HEADER_FUNCTION_COUNT = 32,
    HEADER_FUNCTIONS = 36,
    STUB_KIND_LIMIT = 16
};

/* ../inc/nibblemapmacros.h: a nibble says where in its 32 bytes of code a method starts. */
enum { NIBBLE_SPAN = 32, NIBBLES_PER_WORD = 8, NIBBLE_LARGEST = 8, CODE_ALIGNMENT = 4 };
enum { METHOD_SIZE_LIMIT = 16 * MIB };

static uint64_t find_section(const struct dotnet *dotnet, uint64_t address)
{
    struct memory *memory = dotnet->target->memory;
    uint64_t node = dotnet->layout.range_map;
    for (int shift = MAP_TOP_SHIFT; node != 0 && shift >= MAP_BOTTOM_SHIFT;
         shift -= MAP_LEVEL_BITS) {
        node = peek_word(memory, node + (address >> shift & UINT8_MAX) * POINTER_SIZE) &
               ~(uint64_t)MAP_POINTER_TAG;
    }
    for (size_t count = 0; node != 0 && count < FRAGMENT_LIMIT; count++) {
        struct probe probe = {.memory = memory};
        if (probe_word(&probe, node + FRAGMENT_START) <= address &&
            address < probe_word(&probe, node + FRAGMENT_END)) {
            return probe_word(&probe, node + FRAGMENT_SECTION);
        }
        node = probe_word(&probe, node) & ~(uint64_t)MAP_POINTER_TAG;
    }
    return 0;
}

/* The last start of a method at or before `address`, or zero. */
static uint64_t find_method_start(struct memory *memory, uint64_t heap, uint64_t address)
{
    struct probe probe = {.memory = memory};
    uint64_t base = probe_word(&probe, heap + HEAP_MAP_BASE);
    uint64_t map = probe_word(&probe, heap + HEAP_NIBBLE_MAP);
    uint64_t offset = address - base;
    for (uint64_t index = offset / NIBBLE_SPAN;
         !probe.failed && offset - index * NIBBLE_SPAN < METHOD_SIZE_LIMIT; index--) {
        uint32_t word = probe_u32(&probe, map + index / NIBBLES_PER_WORD * sizeof(word));
        uint32_t last = word & 0xf;
        if (last > NIBBLE_LARGEST) {
            /* From .NET 10 on, a word that one method covers whole holds its offset. */
            return base + (word - last) + (uint64_t)(last - NIBBLE_LARGEST - 1) * CODE_ALIGNMENT;
        }
        uint64_t nibble = word >> (NIBBLES_PER_WORD - 1 - index % NIBBLES_PER_WORD) * 4 & 0xf;
        uint64_t start = index * NIBBLE_SPAN + (nibble - 1) * CODE_ALIGNMENT;
        if (nibble != 0 && start <= offset) {
            return base + start;
        }
        if (index == 0) {
            break;
        }
    }
    return 0;
}

int64_t dotnet_find_function(struct dotnet_position *position, uint64_t base, uint64_t table,
                             uint32_t count)
{
    struct probe probe = {.memory = position->memory};
    for (uint32_t low = 0, high = count; low < high && !probe.failed;) {
        uint32_t middle = low + (high - low) / 2;
        uint64_t entry = table + (uint64_t)middle * FUNCTION_ENTRY_SIZE;
        uint64_t start = base + probe_u32(&probe, entry);
        uint64_t end = base + probe_u32(&probe, entry + 4);
        if (position->address < start) {
            high = middle;
        } else if (position->address >= end) {
            low = middle + 1;
        } else {
            position->function =
                (struct function_entry){start, end, base + probe_u32(&probe, entry + 8)};
            return probe.failed ? -1 : (int64_t)middle;
        }
    }
    position->is_stub = !probe.failed;
    return -1;
}

static bool find_compiled(uint64_t section, struct dotnet_position *position)
{
    struct probe probe = {.memory = position->memory};
    uint64_t start = find_method_start(probe.memory, probe_word(&probe, section + SECTION_HEAP),
                                       position->address);
    uint64_t header = probe_word(&probe, start - POINTER_SIZE);
    if (start == 0 || probe.failed) {
        return false;
    }
    if (header < STUB_KIND_LIMIT) {
        position->is_stub = true;
        return true;
    }
    position->method_start = start;
    position->debug_info = probe_word(&probe, header);
    position->method = probe_word(&probe, header + HEADER_METHOD);
    uint64_t base = probe_word(&probe, section);
    uint32_t count = probe_u32(&probe, header + HEADER_FUNCTION_COUNT);
    return !probe.failed &&
           dotnet_find_function(position, base, header + HEADER_FUNCTIONS, count) >= 0;
}

struct dotnet_position *dotnet_position_at(struct dotnet *dotnet, uint64_t address)
{
    struct dotnet_position *known = map_get(&dotnet->lasting.by_address, address);
    known = known ? known : map_get(&dotnet->passing.by_address, address);
    uint64_t section = known ? 0 : find_section(dotnet, address);
    if (section == 0) {
        return known;
    }
    struct dotnet_position found = {.address = address, .memory = dotnet->target->memory};
    uint64_t flags = peek_unsigned(found.memory, section + SECTION_FLAGS, 4);
    if (flags & SECTION_IS_STUBS) {
        found.is_stub = true;
    } else if (flags & SECTION_IS_HEAP
                   ? !find_compiled(section, &found)
                   : !dotnet_find_precompiled(
                         dotnet, peek_word(found.memory, section + SECTION_MODULE), &found)) {
        return NULL;
    }
    /* A method that was not found while the runtime changed its tables may be found next time. */
    bool lasts = !(flags & SECTION_IS_COLLECTIBLE) && (found.is_stub || found.method != 0);
    struct dotnet_positions *cache = lasts ? &dotnet->lasting : &dotnet->passing;
    found.arena = &cache->arena;
    return *map_slot(&cache->by_address, address) = arena_copy(found.arena, &found, sizeof(found));
}
