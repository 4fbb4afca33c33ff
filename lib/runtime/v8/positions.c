/* src/codegen/source-position-table.cc and source-position.h, V8 10.2 to 14.6. */
#include "runtime/v8/positions.h"

#include "runtime/v8/heap.h"

enum { FIRST_READ_SIZE = 256, TABLE_SIZE_LIMIT = 4 * MIB, INLINING_SIZE = 16 };

/* Both fields are stored plus one. The lowest bit marks a position in V8's own sources. */
struct v8_position v8_position_of(uint64_t packed)
{
    enum { OFFSET_MASK = (1 << 30) - 1, INLINING_SHIFT = 31 };
    return (struct v8_position){
        .offset = packed & 1 ? V8_NO_POSITION : (int32_t)(packed >> 1 & OFFSET_MASK) - 1,
        .inlining = (int32_t)(packed >> INLINING_SHIFT & UINT16_MAX) - 1,
    };
}

static int64_t read_signed(struct cursor *table)
{
    uint64_t value = cursor_uleb128(table);
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

/* Its sign, or from V8 14 its low bits, say whether the entry starts a statement. */
static uint64_t read_code_step(const struct v8 *v8, struct cursor *table)
{
    if (v8->layout.version >= V8_OF_NODE_26) {
        return cursor_uleb128(table) >> 2;
    }
    int64_t step = read_signed(table);
    return (uint64_t)(step < 0 ? -(step + 1) : step);
}

/* The last entry at or before `offset`, or zero. A table is read only as far as is needed. */
static uint64_t look_up(struct v8 *v8, struct extent extent, int64_t offset)
{
    for (uint64_t size = FIRST_READ_SIZE;; size *= 4) {
        struct cursor table = v8_read_bytes(v8, extent, size, &v8->scratch[0]);
        uint64_t position = 0;
        uint64_t entry_offset = 0; /* plus one, since a function's entry is at -1 */
        while (cursor_more(&table)) {
            entry_offset += read_code_step(v8, &table);
            uint64_t next = position + (uint64_t)read_signed(&table);
            if (!table.failed && entry_offset > (uint64_t)(offset + 1)) {
                /* Before the first entry, V8 shows the first. */
                return position ? position : next;
            }
            position = next;
        }
        if (size >= extent.size || size >= TABLE_SIZE_LIMIT || table.bytes.size == 0) {
            return table.failed || size < extent.size ? 0 : position;
        }
    }
}

struct v8_position v8_position_at(struct v8 *v8, struct extent table, int64_t offset)
{
    return v8_position_of(look_up(v8, table, offset));
}

struct v8_call v8_call_in_bytecode(struct v8 *v8, uint64_t shared, uint64_t bytecode,
                                   int32_t offset)
{
    struct extent table =
        v8_byte_array_at(v8, bytecode ? bytecode + v8->layout.bytecode.positions : 0);
    offset = offset < 0 ? OFFSET_UNKNOWN : offset;
    return (struct v8_call){shared, v8_position_at(v8, table, offset).offset, offset};
}

uint64_t v8_literal_function(const struct v8 *v8, uint64_t data, uint64_t index)
{
    const struct v8_layout *layout = &v8->layout;
    uint64_t literals =
        v8_object_at(v8, v8_item_address(v8, data, layout->deoptimization.literals)).address;
    return v8_member(v8, v8_item_address(v8, literals, index), 0, layout->type.shared);
}

/* Each inlining has its caller's position, and its function's index among the literals. */
static bool follow_inlinings(struct v8 *v8, uint64_t data, uint64_t shared, uint64_t position,
                             struct v8_calls *calls)
{
    struct extent inlinings =
        v8_byte_array_at(v8, v8_item_address(v8, data, v8->layout.deoptimization.inlinings));
    for (calls->count = 0; calls->count < V8_INLINING_LIMIT;) {
        struct v8_position unpacked = v8_position_of(position);
        struct v8_call *call = &calls->items[calls->count++];
        *call = (struct v8_call){shared, unpacked.offset, OFFSET_UNKNOWN};
        if (unpacked.inlining < 0) {
            return true;
        }
        uint64_t entry = (uint64_t)unpacked.inlining * INLINING_SIZE;
        struct probe probe = {v8->memory, entry + INLINING_SIZE > inlinings.size};
        position = probe_word(&probe, inlinings.address + entry);
        int32_t literal = probe_i32(&probe, inlinings.address + entry + V8_WORD);
        call->shared = literal < 0 ? shared : v8_literal_function(v8, data, (uint64_t)literal);
        if (probe.failed || !call->shared) {
            break;
        }
    }
    return false;
}

void v8_calls_in_optimized_code(struct v8 *v8, const struct v8_code *code, uint64_t shared,
                                uint64_t offset, bool interrupted, struct v8_calls *calls)
{
    const struct v8_layout *layout = &v8->layout;
    struct extent table = v8_byte_array_at(v8, code->address + layout->code.positions);
    uint64_t data = v8_deoptimization_data(v8, code);
    struct v8_safepoint safepoint = {offset, 0};
    bool at_safepoint = !interrupted && v8_find_safepoint(v8, code, offset, &safepoint);
    offset = at_safepoint ? safepoint.return_offset : offset;
    uint64_t position = look_up(v8, table, (int64_t)offset - !interrupted);
    bool is_placed = position && follow_inlinings(v8, data, shared, position, calls);
    calls->is_partial = false;
    if (at_safepoint && safepoint.deoptimization_index > 0) {
        is_placed |= v8_calls_by_translation(v8, code, safepoint.deoptimization_index - 1,
                                             is_placed ? calls->count : 0, calls);
    }
    if (is_placed) {
        return;
    }
    int32_t inlined_count;
    calls->items[0] = (struct v8_call){shared, V8_NO_POSITION, OFFSET_UNKNOWN};
    calls->count = 1;
    calls->is_partial =
        !v8_smi_at(v8, v8_item_address(v8, data, layout->deoptimization.inlined_count),
                   &inlined_count) ||
        inlined_count != 0;
}
