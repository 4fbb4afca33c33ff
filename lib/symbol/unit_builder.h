/* Turns one unit of DWARF into a unit table. This runs in a worker. */
#pragma once

#include "object/finder.h"
#include "symbol/dwarf_unit.h"

/* A module's DWARF, with what it takes to find the split parts. */
struct dwarf_source {
    struct dwarf_file *file;
    const struct dwarf_file *package; /* or NULL */
    struct finder *finder;
    const struct snapshot *snapshot;
    const struct module *module;
};

/* With `only` empty, the table is for every address. */
void unit_builder_write_table(const struct dwarf_source *source, uint64_t offset,
                              struct addresses only, struct buffer *table);
/* Appends a `struct span`, with that value, for each range of the unit. */
void unit_builder_write_spans(const struct dwarf_source *source, uint64_t offset, uint32_t value,
                              struct buffer *spans);

/* What follows is for the builder's own files. */

struct line_row {
    uint64_t address;
    struct position position;
};

struct source_file {
    uint32_t path; /* in `paths` */
    uint32_t kept; /* in the table's text, once something refers to it */
};

struct unit_builder {
    struct unit_table table;
    VECTOR(struct source_file) files; /* by the number that DWARF gives them */
    struct buffer paths;
    VECTOR(struct line_row) rows; /* sorted */
    struct spans spans;           /* values number the scopes */
};

void unit_builder_add_lines(struct unit_builder *builder, struct dwarf_unit *unit);
/* After the lines, which list the files. */
void unit_builder_add_scopes(struct unit_builder *builder, struct dwarf_unit *unit);

static inline struct position unit_builder_position(struct unit_builder *builder, uint64_t file,
                                                    uint64_t line, uint64_t column,
                                                    uint64_t discriminator)
{
    struct source_file *source = file < builder->files.count ? &builder->files.items[file] : NULL;
    if (source && source->kept == STRING_NONE && source->path != STRING_NONE) {
        source->kept = table_text_add(&builder->table.text, builder->paths.items + source->path);
    }
    return (struct position){source ? source->kept : STRING_NONE, (uint32_t)line,
                             column <= UINT16_MAX ? (uint16_t)column : 0,
                             discriminator <= UINT16_MAX ? (uint16_t)discriminator : 0};
}
