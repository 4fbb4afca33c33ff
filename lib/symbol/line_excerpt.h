/*
 * libdwarf runs a whole line program, and allocates every row. So it is given an excerpt: the
 * sequences that the linker kept, in order of address, or only the pieces of them that hold some
 * addresses. Each piece is preceded by opcodes that set the state which it starts in.
 *
 * That also undoes two faults of libdwarf 20210528: in DWARF 5 it starts a sequence in file 0
 * rather than 1, and it takes the start of an epilogue for the end of a sequence.
 */
#pragma once

#include "symbol/dwarf_file.h"

/* The file of each row that only ends the one before it. */
enum { EXCERPT_END_FILE = INT32_MAX };

/*
 * Fills an empty buffer with an excerpt of the program at `offset`. It answers the `wanted`
 * addresses, or all if there are none. False if the program is damaged; the excerpt then has its
 * whole sequences.
 */
bool line_excerpt_write(struct buffer *excerpt, const struct dwarf_file *file, uint64_t offset,
                        const struct addresses *wanted);
