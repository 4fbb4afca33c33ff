/* Turns one unit of DWARF into a unit table. This runs in a worker. */
#pragma once

#include "symbol/dwarf/lines.h"
#include "symbol/dwarf/lists.h"
#include "symbol/dwarf/split.h"

/* With `only` empty, the table is for every address. */
void unit_builder_write_table(const struct dwarf_source *source, uint64_t offset,
                              struct addresses only, struct buffer *table);
/* Appends a `struct span`, with that value, for each range of the unit. */
void unit_builder_write_spans(const struct dwarf_source *source, uint64_t offset, uint32_t value,
                              struct buffer *spans);

/* What follows is for the builder's own files. */

struct placed_row {
    uint64_t address;
    struct position position;
};

struct unit_builder {
    struct unit_table table;
    struct line_table lines;
    uint32_t *files; /* by DWARF's number: the path in the table's text, once something needs it */
    struct buffer path;
    VECTOR(struct placed_row) rows; /* sorted */
    struct spans spans;             /* values number the scopes */
};

void unit_builder_add_lines(struct unit_builder *builder, struct dwarf_unit *unit);
/* After the lines, which list the files. */
void unit_builder_add_scopes(struct unit_builder *builder, struct dwarf_unit *unit);

struct position unit_builder_position(struct unit_builder *builder, struct line_row row);
