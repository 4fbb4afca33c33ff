/* The table from native to IL offsets (debuginfostore.cpp, 8 to 10). */
#include "runtime/dotnet/dotnet.h"

enum { HAS_PATCHPOINTS = 1 << 0, HAS_INLINE_TREE = 1 << 1 };
/* Offsets are stored plus 3, after the marks for an epilog, a prolog and code with no source. */
enum { STORED_PROLOG = 1, STORED_UNMAPPED = 2, STORED_BIAS = 3 };
enum { FIRST_PACKED_VERSION = 10, PACKED_FLAG_BITS = 2, NIBBLES_LIMIT = 11, BOUNDS_LIMIT = MIB };

/* Debug builds also mark each call, for debuggers. Traces give the start of the statement. */
enum { FLAG_IS_CALL = 0x10, PACKED_IS_CALL = 1 };

/* The lowest bits come first. */
struct bit_reader {
    struct scanner bytes;
    uint64_t pending;
    unsigned count;
};

static uint32_t read_bits(struct bit_reader *reader, unsigned count)
{
    for (; reader->count < count; reader->count += 8) {
        reader->pending |= (uint64_t)scanner_u8(&reader->bytes) << reader->count;
    }
    uint64_t value = reader->pending & (((uint64_t)1 << count) - 1);
    reader->pending >>= count;
    reader->count -= count;
    return (uint32_t)value;
}

/* Three bits in each nibble, the highest first; the fourth says that more follow. */
static uint32_t read_nibbles(struct bit_reader *reader)
{
    uint32_t value = 0;
    for (unsigned i = 0; i < NIBBLES_LIMIT; i++) {
        uint32_t nibble = read_bits(reader, 4);
        value = value << 3 | (nibble & 7);
        if (nibble < 8) {
            return value;
        }
    }
    scanner_fail(&reader->bytes);
    return 0;
}

static struct scanner compiled_debug_info(const struct dotnet *dotnet,
                                          const struct dotnet_position *position)
{
    struct scanner info = scanner_over(position->memory, position->debug_info, UINT32_MAX);
    info.probe.failed |= position->debug_info == 0;
    uint8_t flags = scanner_u8(&info);
    if (flags & HAS_PATCHPOINTS) {
        uint64_t locals = probe_u32(&info.probe, info.address + dotnet->layout.patchpoints_count);
        scanner_skip(&info, dotnet->layout.patchpoints_size + locals * sizeof(uint32_t));
    }
    if (flags & HAS_INLINE_TREE) {
        scanner_skip(&info, scanner_unsigned(&info, 4));
    }
    return info;
}

int32_t dotnet_find_il_offset(const struct dotnet *dotnet, struct dotnet_position *position)
{
    struct bit_reader header = {.bytes = position->image ? dotnet_precompiled_debug_info(position)
                                                         : compiled_debug_info(dotnet, position)};
    uint32_t size = read_nibbles(&header);
    read_nibbles(&header); /* the size of the variables */
    struct bit_reader bounds = {.bytes = scanner_slice(&header.bytes, size)};
    uint32_t count = read_nibbles(&bounds);
    bool is_packed = dotnet->layout.version >= FIRST_PACKED_VERSION;
    uint32_t native_bits = is_packed ? read_nibbles(&bounds) + 1 : 0;
    uint32_t il_bits = is_packed ? read_nibbles(&bounds) + 1 : 0;
    if (size == UINT32_MAX || count == 0 || count > BOUNDS_LIMIT || native_bits > 32 ||
        il_bits > 32) {
        return OFFSET_UNKNOWN;
    }
    read_bits(&bounds, is_packed ? bounds.count : 0);

    uint64_t native = 0;
    uint32_t found = 0;
    bool is_exact = true;
    while (count-- > 0 && !scanner_failed(&bounds.bytes)) {
        bool is_call = read_bits(&bounds, is_packed ? PACKED_FLAG_BITS : 0) & PACKED_IS_CALL;
        native += is_packed ? read_bits(&bounds, native_bits) : read_nibbles(&bounds);
        if (native > position->address - position->method_start) {
            break;
        }
        uint32_t stored = is_packed ? read_bits(&bounds, il_bits) : read_nibbles(&bounds);
        if (is_packed ? is_call : read_nibbles(&bounds) & FLAG_IS_CALL) {
            continue;
        }
        found = stored >= STORED_BIAS ? stored - STORED_BIAS : found;
        is_exact = stored != STORED_UNMAPPED && (stored != STORED_PROLOG || native == 0);
    }
    if (scanner_failed(&bounds.bytes) || found > INT32_MAX) {
        return OFFSET_UNKNOWN;
    }
    position->flags |= is_exact ? 0 : MANAGED_APPROXIMATE;
    return (int32_t)found;
}
