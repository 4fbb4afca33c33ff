/*
 * Each call in optimized code has a translation, which tells the deoptimizer how to rebuild the
 * interpreter's frames, outermost first. It alone has the builtins that were inlined, and the
 * Maglev of V8 12.4 and 13.6 keeps no other positions. A translation may copy runs of operations
 * from the same places in an earlier one. See translation-opcode.h in src/deoptimizer, V8 10.2
 * to 14.6.
 */
#include "runtime/v8/heap.h"
#include "runtime/v8/positions.h"

enum {
    BUILTIN_FRAME_KINDS = 2, /* of one that goes on after a callback, such as forEach */
    BEGIN_SIZE_LIMIT = 16,
    ENTRY_WORDS = 3,
    TRANSLATION_SIZE_LIMIT = 64 * KIB,
    FIRST_READ_SIZE = 512,
    OPERAND_LIMIT = 6,
};

struct opcodes {
    unsigned version;
    /*
     * A digit for each opcode. From V8 11, the last opcode copies a run of operations. A higher one
     * does too, and encodes the run's length.
     */
    const char *operand_counts;
    unsigned begin, begin_kinds;             /* those that start a translation */
    unsigned interpreted, interpreted_kinds; /* of frames; the builtins' follow */
};

static const struct opcodes opcodes_by_version[] = {
    {V8_OF_NODE_18, "2103113131111111115334111112", 3, 1, 18, 1},
    {V8_OF_NODE_20, "103311313111112111111115333401111121", 2, 2, 23, 2},
    {V8_OF_NODE_22, "5333213432103311111111111111111101111121", 12, 2, 0, 2},
    {V8_OF_NODE_24, "643321343331003311101111111111111111101111121", 14, 2, 0, 2},
    {V8_OF_NODE_26, "643321343331003311101111111111111111101111121", 14, 2, 0, 2},
};

static const struct opcodes *opcodes_of(const struct v8 *v8)
{
    const struct opcodes *opcodes = &opcodes_by_version[COUNT_OF(opcodes_by_version) - 1];
    while (opcodes > opcodes_by_version && opcodes->version > v8->layout.version) {
        opcodes--;
    }
    return opcodes;
}

static bool has_runs(const struct opcodes *opcodes)
{
    return opcodes->version >= V8_OF_NODE_20;
}

struct operation {
    unsigned opcode;
    bool copies_run;
    uint64_t operands[OPERAND_LIMIT];
};

struct translation {
    const struct opcodes *opcodes;
    struct cursor own, basis;
    uint64_t matches_left;
    uint64_t basis_behind; /* operations of the basis that others have replaced */
};

static struct operation read_operation(const struct opcodes *opcodes, struct cursor *cursor)
{
    size_t count = strlen(opcodes->operand_counts);
    /* With no runs, an opcode has a sign bit as operands do. */
    struct operation operation = {.opcode = (unsigned)cursor_u8(cursor) >> !has_runs(opcodes)};
    operation.copies_run = has_runs(opcodes) && operation.opcode >= count - 1;
    if (operation.opcode >= count) {
        operation.operands[0] = operation.opcode - count;
        cursor->failed |= !has_runs(opcodes);
        return operation;
    }
    for (int i = 0; i < opcodes->operand_counts[operation.opcode] - '0'; i++) {
        operation.operands[i] = cursor_uleb128(cursor);
    }
    return operation;
}

static struct operation next_operation(struct translation *translation)
{
    if (translation->matches_left == 0) {
        struct operation operation = read_operation(translation->opcodes, &translation->own);
        if (!operation.copies_run) {
            translation->basis_behind++;
            return operation;
        }
        translation->matches_left = max_u64(operation.operands[0], 1);
    }
    for (; translation->basis_behind > 0; translation->basis_behind--) {
        read_operation(translation->opcodes, &translation->basis);
    }
    translation->matches_left--;
    return read_operation(translation->opcodes, &translation->basis);
}

/* Its lowest bit is the sign. */
static int32_t signed_operand(uint64_t operand)
{
    return operand & 1 ? OFFSET_UNKNOWN : (int32_t)(operand >> 1 & INT32_MAX);
}

static struct cursor read_from(struct v8 *v8, struct extent all, uint64_t start, uint64_t size,
                               struct buffer *buffer)
{
    struct extent rest = {all.address + start, all.size - min_u64(start, all.size)};
    return v8_read_bytes(v8, rest, size, buffer);
}

/* How many JavaScript frames follow the operation that starts a translation; zero for any other. */
static size_t count_of_frames(const struct opcodes *opcodes, struct operation begin)
{
    int32_t count = signed_operand(begin.operands[has_runs(opcodes) ? 2 : 1]);
    return begin.opcode - opcodes->begin < opcodes->begin_kinds && count > 0 &&
                   count <= V8_INLINING_LIMIT
               ? (size_t)count
               : 0;
}

/* Fills in each call's function and bytecode offset, outermost first. */
static bool read_frames(struct v8 *v8, uint64_t data, uint64_t start, uint64_t size,
                        struct v8_calls *calls)
{
    const struct opcodes *opcodes = opcodes_of(v8);
    struct extent all = v8_byte_array_at(v8, v8_item_address(v8, data, 0));
    struct translation translation = {.opcodes = opcodes,
                                      .own = read_from(v8, all, start, size, &v8->scratch[0])};
    struct operation begin = next_operation(&translation);
    uint64_t distance = has_runs(opcodes) ? begin.operands[0] : 0;
    size_t count = count_of_frames(opcodes, begin);
    if (distance > start || count == 0) {
        return false;
    }
    translation.basis =
        read_from(v8, all, start - distance, min_u64(distance, size), &v8->scratch[1]);
    for (calls->count = 0; calls->count < count;) {
        struct operation operation = next_operation(&translation);
        if (translation.own.failed || translation.basis.failed) {
            return false;
        }
        unsigned kind = operation.opcode - opcodes->interpreted;
        if (kind < opcodes->interpreted_kinds + BUILTIN_FRAME_KINDS) {
            calls->items[calls->count++] = (struct v8_call){
                v8_literal_function(v8, data, (uint64_t)signed_operand(operation.operands[1])),
                V8_NO_POSITION,
                kind < opcodes->interpreted_kinds ? signed_operand(operation.operands[0])
                                                  : OFFSET_UNKNOWN};
        }
    }
    return true;
}

bool v8_calls_by_translation(struct v8 *v8, const struct v8_code *code, uint64_t index,
                             size_t known_count, struct v8_calls *calls)
{
    uint64_t first_entry = v8->layout.deoptimization.first_entry;
    uint64_t data = v8_deoptimization_data(v8, code);
    int32_t start;
    if (!v8_smi_at(v8, v8_item_address(v8, data, first_entry + index * ENTRY_WORDS + 1), &start) ||
        start < 0) {
        return false;
    }
    struct extent all = v8_byte_array_at(v8, v8_item_address(v8, data, 0));
    struct cursor head = read_from(v8, all, (uint64_t)start, BEGIN_SIZE_LIMIT, &v8->scratch[0]);
    if (count_of_frames(opcodes_of(v8), read_operation(opcodes_of(v8), &head)) <= known_count) {
        return false;
    }
    struct v8_calls outermost_first;
    uint64_t size = FIRST_READ_SIZE;
    while (!read_frames(v8, data, (uint64_t)start, size, &outermost_first)) {
        size *= 4;
        if (size > TRANSLATION_SIZE_LIMIT) {
            return false;
        }
    }
    for (size_t i = 0; i < outermost_first.count; i++) {
        if (!outermost_first.items[i].shared) {
            return false;
        }
    }
    for (calls->count = 0; calls->count < outermost_first.count; calls->count++) {
        struct v8_call call = outermost_first.items[outermost_first.count - 1 - calls->count];
        calls->items[calls->count] = v8_call_in_bytecode(
            v8, call.shared, v8_bytecode_of(v8, call.shared), call.bytecode_offset);
    }
    return true;
}
