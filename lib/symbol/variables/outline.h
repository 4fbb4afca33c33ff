/*
 * What one pass over a unit finds, since entries do not say what they lie in: its namespaces and
 * types, and its functions by address.
 */
#pragma once

#include "symbol/dwarf/lines.h"
#include "symbol/variables/entry.h"
#include "symbol/variables/reader.h"

struct unit_outline {
    struct dwarf_unit *unit;
    bool is_walked, has_functions, has_lines, has_split;
    struct split_unit *split;    /* of a skeleton */
    struct boundaries parents;   /* by offset: the namespace or type whose children are there */
    struct boundaries functions; /* by address: the offset of the function */
    struct unit_offsets function_offsets;
    struct line_table lines;
};

void outline_deinit(struct unit_outline *outline);

/* The namespace or type that the entry is declared in, if any. */
struct entry_ref outline_parent(struct variable_reader *reader, struct entry_ref ref);
/* The function that has the code at `address`, which is the file's own. */
struct entry_ref outline_function(struct variable_reader *reader, struct variable_module *module,
                                  uint64_t address);
struct line_table *outline_lines(struct variable_reader *reader, struct dwarf_unit *unit);
