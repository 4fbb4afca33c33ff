/* Searches of symbol tables, for any format that can list its symbols. */
#pragma once

#include "object/object.h"
#include "object/spans.h"

/* Functions by address, each under the best known of its names. Zero is a valid empty table. */
struct function_table {
    VECTOR(struct object_symbol) symbols;
    struct boundaries boundaries; /* values index `symbols` */
};

/* A symbol_visitor, whose context is the table. It borrows the names. */
bool function_table_add(void *context, const struct object_symbol *symbol);
/* Call once, after the last symbol has been added. */
void function_table_finish(struct function_table *table);
void function_table_deinit(struct function_table *table);

/* An exported symbol is preferred to a local one of the same name. */
bool symbols_find_name(struct object *object, const char *name, struct object_symbol *symbol);
bool symbols_find_function(struct object *object, uint64_t address, struct object_symbol *symbol);
