#include "symbol/dwarf/default_file.h"

#include "symbol/dwarf/file.h"

#include <dwarf.h>

/* DWARF 5, section 6.2.4: the fields before header_length, and from there to opcode_base. */
enum { BEFORE_HEADER_LENGTH = 4, BEFORE_OPCODE_BASE = 5, EXTENDED_OPCODE = 0 };

struct default_file_scan default_file_begin(struct cursor section)
{
    uint8_t offset_size = 0;
    struct cursor program = dwarf_read_contribution(&section, &offset_size);
    cursor_skip(&program, BEFORE_HEADER_LENGTH);
    struct cursor header = cursor_slice(&program, cursor_unsigned(&program, offset_size));
    cursor_skip(&header, BEFORE_OPCODE_BASE);
    return (struct default_file_scan){program, cursor_bytes(&header, cursor_u8(&header) - 1U)};
}

size_t default_file_count_rows(struct default_file_scan *scan)
{
    struct cursor *opcodes = &scan->opcodes;
    size_t rows = 0;
    bool has_file = false;
    while (cursor_more(opcodes)) {
        uint8_t opcode = cursor_u8(opcodes);
        has_file |= opcode == DW_LNS_set_file;
        if (opcode > scan->operand_counts.size || opcode == DW_LNS_copy) {
            rows += !has_file;
        } else if (opcode == EXTENDED_OPCODE) {
            struct cursor operation = cursor_slice(opcodes, cursor_uleb128(opcodes));
            if (cursor_u8(&operation) == DW_LNE_end_sequence) {
                break;
            }
        } else if (opcode == DW_LNS_fixed_advance_pc) {
            cursor_u16(opcodes);
        } else {
            for (size_t left = scan->operand_counts.data[opcode - 1]; left > 0; left--) {
                cursor_uleb128(opcodes);
            }
        }
    }
    return rows;
}
