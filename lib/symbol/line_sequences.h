/*
 * Divides a line program into its sequences, to undo two faults of libdwarf 20210528: it takes the
 * start of an epilogue for the end of a sequence, and in DWARF 5 it starts each sequence in file 0
 * rather than 1. Its rows do not show where either happened, so this follows the opcodes.
 */
#pragma once

#include "symbol/dwarf_file.h"

struct sequence_scan {
    struct cursor opcodes;
    struct bytes operand_counts; /* of the standard opcodes, from 1 */
};

struct sequence_shape {
    size_t rows;                 /* not counting the one that ends it */
    size_t rows_in_default_file; /* those before the program first chooses a file */
};

void sequence_scan_init(struct sequence_scan *scan, struct cursor program);
/* False when no whole sequence is left. */
bool sequence_scan_next(struct sequence_scan *scan, struct sequence_shape *shape);
