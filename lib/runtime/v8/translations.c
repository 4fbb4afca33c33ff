/*
 * The Maglev of V8 12.4 and 13.6 keeps no positions. But each call has a translation, which tells
 * the deoptimizer how to rebuild the interpreter's frames, outermost first. A translation may copy
 * runs of operations from the same places in an earlier one. See
 * src/deoptimizer/translation-opcode.h and src/objects/deoptimization-data.cc.
 */
#include "runtime/v8/heap.h"
#include "runtime/v8/positions.h"

enum {
    LAST_INTERPRETED_FRAME = 1,
    LAST_JAVASCRIPT_FRAME = 3, /* a builtin that goes on after a callback, such as forEach */
    ENTRY_WORDS = 3,
    TRANSLATION_SIZE_LIMIT = 64 * KIB,
    FIRST_READ_SIZE = 512,
    OPERAND_LIMIT = 6,
};

struct opcodes {
    /* A digit for each. The last opcode copies a run; so does any higher one, by its excess. */
    const char *operand_counts;
    unsigned begin; /* this one and the next start a translation */
};

static const struct opcodes opcodes_of_node_22 = {"5333213432103311111111111111111101111121", 12};
static const struct opcodes opcodes_of_node_24 = {"643321343331003311101111111111111111101111121",
                                                  14};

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
    struct operation operation = {.opcode = cursor_u8(cursor)};
    operation.copies_run = operation.opcode >= count - 1;
    if (operation.opcode >= count) {
        operation.operands[0] = operation.opcode - count;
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

/* Fills in each call's function and bytecode offset, outermost first. */
static bool read_frames(struct v8 *v8, uint64_t data, uint64_t start, uint64_t size,
                        struct v8_calls *calls)
{
    struct extent all = v8_byte_array_at(v8, v8_item_address(v8, data, 0));
    struct translation translation = {
        .opcodes = v8->layout.version < V8_OF_NODE_24 ? &opcodes_of_node_22 : &opcodes_of_node_24,
        .own = read_from(v8, all, start, size, &v8->scratch[0])};
    struct operation begin = next_operation(&translation);
    uint64_t distance = begin.operands[0];
    int32_t count = signed_operand(begin.operands[2]);
    if (begin.opcode - translation.opcodes->begin > 1 || distance > start || count <= 0 ||
        count > V8_INLINING_LIMIT) {
        return false;
    }
    translation.basis =
        read_from(v8, all, start - distance, min_u64(distance, size), &v8->scratch[1]);
    for (calls->count = 0; calls->count < (size_t)count;) {
        struct operation operation = next_operation(&translation);
        if (translation.own.failed || translation.basis.failed) {
            return false;
        }
        if (operation.opcode <= LAST_JAVASCRIPT_FRAME) {
            calls->items[calls->count++] = (struct v8_call){
                v8_literal_function(v8, data, (uint64_t)signed_operand(operation.operands[1])),
                V8_NO_POSITION,
                operation.opcode <= LAST_INTERPRETED_FRAME ? signed_operand(operation.operands[0])
                                                           : OFFSET_UNKNOWN};
        }
    }
    return true;
}

bool v8_calls_by_translation(struct v8 *v8, const struct v8_code *code, uint64_t index,
                             struct v8_calls *calls)
{
    uint64_t first_entry = v8->layout.deoptimization.first_entry;
    uint64_t data = v8_deoptimization_data(v8, code);
    int32_t start;
    if (!layout_has(first_entry) ||
        !v8_smi_at(v8, v8_item_address(v8, data, first_entry + index * ENTRY_WORDS + 1), &start) ||
        start < 0) {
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
    for (calls->count = 0; calls->count < outermost_first.count; calls->count++) {
        struct v8_call call = outermost_first.items[outermost_first.count - 1 - calls->count];
        if (!call.shared) {
            return false;
        }
        calls->items[calls->count] = v8_call_in_bytecode(
            v8, call.shared, v8_bytecode_of(v8, call.shared), call.bytecode_offset);
    }
    return true;
}
