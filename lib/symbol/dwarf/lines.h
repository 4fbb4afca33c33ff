/* A unit's line table, as libdwarf reads it. */
#pragma once

#include "symbol/dwarf/unit.h"

/* Rows `first` to `last`, of which the last only gives the address where the others end. */
struct line_sequence {
    uint64_t low, high;
    size_t first, last;
    size_t first_with_file; /* the rows before this one are in file 1: see default_file.h */
};

struct line_table {
    struct dwarf_unit *unit;
    Dwarf_Line_Context context;
    Dwarf_Unsigned version;
    Dwarf_Line *rows;
    Dwarf_Signed first_file, file_end;
    /* Those that the linker kept, sorted. Of several that overlap, the lowest, then the first. */
    VECTOR(struct line_sequence) sequences;
};

/* The table is empty if the unit has none. */
void line_table_open(struct line_table *table, struct dwarf_unit *unit);
void line_table_close(struct line_table *table);

struct line_row {
    Dwarf_Unsigned file, line, column, discriminator;
    Dwarf_Bool ends_prologue;
};

uint64_t line_table_address(const struct line_table *table, size_t row);
struct line_row line_table_row(const struct line_table *table, const struct line_sequence *sequence,
                               size_t row);

/* Replaces `path`, which stays empty if there is no such file. Returns the file's MD5, if given. */
struct bytes line_table_file(struct line_table *table, uint64_t file, struct buffer *path);
