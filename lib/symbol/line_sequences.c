#include "symbol/line_sequences.h"

#include <dwarf.h>

/* One-byte fields of the header that are of no use here. */
enum { SIZE_FIELDS = 2, FIELDS_BEFORE_OPCODE_BASE = 4 };

void sequence_scan_init(struct sequence_scan *scan, struct cursor program)
{
    uint8_t offset_size = 0;
    program = dwarf_read_contribution(&program, &offset_size);
    uint16_t version = cursor_u16(&program);
    cursor_skip(&program, version >= 5 ? SIZE_FIELDS : 0);
    struct cursor header = cursor_slice(&program, cursor_unsigned(&program, offset_size));
    cursor_skip(&header, FIELDS_BEFORE_OPCODE_BASE + (version >= 4 ? 1U : 0U));
    scan->operand_counts = cursor_bytes(&header, cursor_u8(&header) - 1U);
    scan->opcodes = program;
}

bool sequence_scan_next(struct sequence_scan *scan, struct sequence_shape *shape)
{
    const uint8_t *bytes = scan->opcodes.bytes.data;
    size_t size = scan->opcodes.bytes.size;
    size_t offset = scan->opcodes.offset;
    size_t rows = 0;
    size_t first_choice = SIZE_MAX;
    bool ended = false;
    while (offset < size && !ended) {
        uint8_t opcode = bytes[offset++];
        if (opcode > scan->operand_counts.size || opcode == DW_LNS_copy) {
            rows++;
        } else if (opcode == DW_LNS_fixed_advance_pc) {
            offset += sizeof(uint16_t);
        } else if (opcode == 0) {
            struct cursor rest = cursor_at(scan->opcodes, offset);
            struct cursor extended = cursor_slice(&rest, cursor_uleb128(&rest));
            ended = cursor_u8(&extended) == DW_LNE_end_sequence;
            offset = rest.offset;
        } else {
            first_choice = opcode == DW_LNS_set_file ? min_u64(first_choice, rows) : first_choice;
            for (size_t left = scan->operand_counts.data[opcode - 1]; left > 0 && offset < size;) {
                left -= bytes[offset++] <= INT8_MAX; /* the last byte of a LEB128 number */
            }
        }
    }
    cursor_seek(&scan->opcodes, offset);
    *shape = (struct sequence_shape){rows, min_u64(first_choice, rows)};
    return ended;
}
