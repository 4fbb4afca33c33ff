/*
 * Baseline code has a list of lengths: its prologue's, and then that of each bytecode's
 * instructions. See src/baseline/bytecode-offset-iterator.cc, V8 10.2 to 14.6.
 */
#include "runtime/v8/heap.h"
#include "runtime/v8/positions.h"

enum { BYTECODE_SIZE_LIMIT = MIB, LAST_PREFIX = 3, LENGTH_SIZE_LIMIT = 5 };

/*
 * A digit for each opcode in src/interpreter/bytecodes.h: its size, and how many of its operands a
 * prefix widens. Newer builds do not export Bytecodes::kBytecodeSizes; a test compares with it.
 */
static const struct {
    unsigned version;
    const char *sizes, *scalable;
} bytecodes[] = {
    {V8_OF_NODE_18,
     "111112345562121111124422232221112333422442443443334444452333333333333333333333333222211122"
     "255456534555644553333333322221441241434233331113222222222222222222222242335211112112454412"
     "211111111111111111",
     "000001234231010000013311121110000222311331331332223333331222222222222222222222222111100011"
     "144345423442322442222222211110220120222122220002111111111111111111111131224100001001343301"
     "100000000000000000"},
    {V8_OF_NODE_20,
     "111112345562121111124422232221112333422442443443334445453333333333333333333333332222111222"
     "455456534555644553333333322221541241434233331114222222222222222222222242335211112112454412"
     "211111111111111111",
     "000001234231010000013311121110000222311331331332223333332222222222222222222222221111000111"
     "344345423442322442222222211110220120222122220003111111111111111111111131224100001001343301"
     "100000000000000000"},
    {V8_OF_NODE_22,
     "111112345562121111124422232221112333424224424434435334445453333333333333333333333332222111"
     "222455456534555644553333333331222115412414342333311142222222222222222222222423352111121124"
     "54412211111111111111111",
     "000001234231010000013311121110000222313113313313324223333332222222222222222222222221111000"
     "111344345423442322442222222220111002201202221222200031111111111111111111111312241000010013"
     "43301100000000000000000"},
    {V8_OF_NODE_24,
     "111112345562121111124442222322211123334242244424443443533444545333333333333333333333333222"
     "211222245545653455564455333333333122211541241434233331114222222222242222222222224423521111"
     "2112454412211111111111111111",
     "000001234231010000013331111211100002223131133313331332422333333222222222222222222222222111"
     "100111134434542344232244222222222011100220120222122220003111111111131111111111113312410000"
     "1001343301100000000000000000"},
    {V8_OF_NODE_26,
     "111112345562121111124442222322211123334242244424443443533444545333333333333343333333333332"
     "222112222455456534555644553444444331222115412414342333331114222222222242222222222224423525"
     "11112112454412211111111111111111",
     "000001234231010000013331111211100002223131133313331332422333333222222222222222222222222221"
     "111001111344345423442322442111111220111002201202221222220003111111111131111111111113312414"
     "00001001343301000000000000000000"},
};

unsigned v8_bytecode_size(unsigned version, unsigned opcode, unsigned scale)
{
    for (size_t i = 0; i < COUNT_OF(bytecodes); i++) {
        if (bytecodes[i].version == version && !memchr(bytecodes[i].sizes, '\0', opcode + 1)) {
            return (unsigned)(bytecodes[i].sizes[opcode] - '0') +
                   (unsigned)(bytecodes[i].scalable[opcode] - '0') * (scale - 1);
        }
    }
    return 0;
}

uint64_t v8_baseline_prologue_size(const struct v8 *v8, const struct v8_code *code)
{
    struct extent table = v8_byte_array_at(v8, code->address + v8->layout.code.positions);
    uint8_t raw[LENGTH_SIZE_LIMIT];
    struct cursor lengths =
        memory_cursor(v8->memory, table.address, raw, min_u64(table.size, sizeof(raw)));
    return cursor_uleb128(&lengths);
}

static void skip_bytecode(const struct v8 *v8, struct cursor *bytecode)
{
    unsigned opcode = cursor_u8(bytecode);
    unsigned scale = 1;
    if (opcode <= LAST_PREFIX) {
        scale = opcode % 2 == 0 ? 2 : 4;
        opcode = cursor_u8(bytecode);
    }
    cursor_skip(bytecode, (uint64_t)v8_bytecode_size(v8->layout.version, opcode, scale) - 1);
}

int32_t v8_baseline_bytecode_offset(struct v8 *v8, const struct v8_code *code, uint64_t offset)
{
    const struct v8_layout *layout = &v8->layout;
    uint64_t array = v8_baseline_bytecode(v8, code->address);
    int32_t size;
    if (!array || !v8_smi_at(v8, array + layout->array.length, &size) || size < 0) {
        return OFFSET_UNKNOWN;
    }
    struct extent table = v8_byte_array_at(v8, code->address + layout->code.positions);
    struct cursor lengths = v8_read_bytes(v8, table, BYTECODE_SIZE_LIMIT, &v8->scratch[0]);
    struct cursor bytecode =
        v8_read_bytes(v8, (struct extent){array + layout->bytecode.data, (uint64_t)size},
                      BYTECODE_SIZE_LIMIT, &v8->scratch[1]);
    int32_t found = OFFSET_UNKNOWN;
    for (uint64_t end = cursor_uleb128(&lengths);
         cursor_more(&lengths) && cursor_more(&bytecode);) {
        found = end < offset ? (int32_t)bytecode.offset : found;
        end += cursor_uleb128(&lengths);
        skip_bytecode(v8, &bytecode);
    }
    /* With a wrong size for any opcode, the two would not end together. */
    bool agree =
        !lengths.failed && !bytecode.failed && cursor_left(&lengths) + cursor_left(&bytecode) == 0;
    return agree ? found : OFFSET_UNKNOWN;
}
