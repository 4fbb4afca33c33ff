/*
 * A work-around. A sequence of a line program is in file 1 until an opcode names another, but in
 * DWARF 5 libdwarf 20210528 starts it in file 0, which a program can also name. Only the opcodes
 * tell the two apart. A test in tests/sym_dwarf.bats gets a wrong file without this.
 */
#pragma once

#include "base/cursor.h"

struct default_file_scan {
    struct cursor opcodes;
    struct bytes operand_counts; /* of the standard opcodes, from 1 */
};

/* `section` is at the header of a DWARF 5 line program. */
struct default_file_scan default_file_begin(struct cursor section);
/* Steps over one sequence, and returns how many of its rows come before it names a file. */
size_t default_file_count_rows(struct default_file_scan *scan);
