/* From an offset in compiled code to the one in IL, by the finest table that the runtime kept. */
#include "runtime/mono/mono.h"

/* MonoDebugMethodAddress (metadata/mono-debug.c, 6.8 and 6.12) */
enum { DEBUG_ENTRY_CODE = 0, DEBUG_ENTRY_DATA = 12, TABLE_LIMIT = 4 * MIB };

/* With the debugger's extras, the points at entry and exit belong to no instruction. */
enum { POINT_IS_EXIT = 1 << 1 };

static int32_t valid_offset(uint32_t offset)
{
    const uint32_t method_exit = 0xffffff;
    return offset < method_exit ? (int32_t)offset : OFFSET_UNKNOWN;
}

/* Every method has these, with no flag to the runtime. */
static int32_t search_sequence_points(const struct mono_code *code, uint32_t wanted)
{
    struct scanner points = code->sequence_points;
    if (scanner_left(&points) == 0 || scanner_left(&points) > TABLE_LIMIT) {
        return OFFSET_UNKNOWN;
    }
    memory_touch(points.probe.memory, points.address, scanner_left(&points));
    int32_t found = OFFSET_UNKNOWN;
    uint32_t il = 0;
    uint32_t native = 0;
    while (scanner_left(&points) > 0) {
        il += zigzag_decode(scanner_uleb128(&points));
        native += zigzag_decode(scanner_uleb128(&points));
        uint32_t flags = code->points_have_extras ? scanner_uleb128(&points) : 0;
        uint32_t successors = code->points_have_extras ? scanner_uleb128(&points) : 0;
        while (successors-- > 0 && !scanner_failed(&points)) {
            scanner_uleb128(&points);
        }
        if (native > wanted) {
            break;
        }
        found = flags & POINT_IS_EXIT ? found : valid_offset(il);
    }
    return scanner_failed(&points) ? OFFSET_UNKNOWN : found;
}

/* With --debug, the runtime keeps a pair of offsets for nearly every IL instruction. */
static int32_t search_debug_table(struct mono *mono, uint64_t methods,
                                  struct mono_position *position, uint32_t wanted)
{
    struct probe probe = {.memory = mono->target->memory};
    uint64_t entry = mono_hash_lookup(probe.memory, methods, position->code.owner);
    if (entry == 0 || probe_word(&probe, entry + DEBUG_ENTRY_CODE) != position->code.start) {
        return OFFSET_UNKNOWN;
    }
    struct scanner table = scanner_over(probe.memory, entry + DEBUG_ENTRY_DATA, TABLE_LIMIT);
    position->debug.prologue_end = scanner_uleb128(&table);
    position->debug.epilogue_start = scanner_uleb128(&table);
    int32_t found = OFFSET_UNKNOWN;
    for (uint32_t left = scanner_uleb128(&table); left > 0 && !scanner_failed(&table); left--) {
        uint32_t il = (uint32_t)scanner_sleb128(&table);
        found = (uint32_t)scanner_sleb128(&table) <= wanted ? valid_offset(il) : found;
    }
    if (scanner_uleb128(&table) != 0) {
        position->debug.variables = table;
    }
    return scanner_failed(&table) ? OFFSET_UNKNOWN : found;
}

/* The same table, in an image that was compiled with --debug. */
static int32_t search_aot_debug_table(struct scanner table, uint32_t wanted)
{
    scanner_skip_packed(&table, 3); /* epilogue, prologue and size */
    if (scanner_packed(&table) != 0) {
        return OFFSET_UNKNOWN; /* variables come first, and their number is not given */
    }
    int32_t found = OFFSET_UNKNOWN;
    uint32_t il = 0;
    uint32_t native = 0;
    for (uint32_t left = scanner_packed(&table); left > 0 && !scanner_failed(&table); left--) {
        il += scanner_packed(&table);
        native += scanner_packed(&table);
        found = native <= wanted ? valid_offset(il) : found;
    }
    return scanner_failed(&table) ? OFFSET_UNKNOWN : found;
}

int32_t mono_find_il_offset(struct mono *mono, struct mono_position *position)
{
    const struct mono_code *code = &position->code;
    uint32_t wanted = (uint32_t)(position->address - code->start);
    struct probe probe = {.memory = mono->target->memory};
    uint64_t debug_data = probe_word(&probe, code->domain + DOMAIN_DEBUG_DATA);
    int32_t found = OFFSET_UNKNOWN;
    if (debug_data != 0 && code->kind == CODE_AOT) {
        /* Mono's own traces do not use the table of shared generic code, and these should agree. */
        bool shared = scanner_left(&code->aot_reference) > 0;
        found = shared ? OFFSET_UNKNOWN : search_aot_debug_table(code->aot_debug_table, wanted);
    } else if (debug_data != 0) {
        uint64_t methods = probe_word(&probe, debug_data + DEBUG_DATA_METHODS);
        found = search_debug_table(mono, methods, position, wanted);
    }
    return found != OFFSET_UNKNOWN ? found : search_sequence_points(code, wanted);
}
