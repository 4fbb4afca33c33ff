/* The variables that are in scope at an address, for each call of its inline chain. */
#pragma once

#include "symbol/variables/functions.h"

struct scope_variable {
    const char *name;
    bool is_argument;
    uint64_t key; /* of its entry */
    struct native_type *type;
    struct dwarf_unit *unit;         /* that the next three count from */
    struct bytes expression;         /* its location at this address; empty if it has none */
    bool is_listed;                  /* that comes from a list, so it is exact to the instruction */
    struct attribute_value constant; /* its value, if it has no location */
};

struct scope_call {
    struct scope_variable *variables; /* the arguments, then the locals, outermost block first */
    size_t count;
};

struct address_scopes {
    struct scope_call *calls; /* outermost first */
    size_t count;
};

/* `address` is the target's, and in the function. */
const struct address_scopes *scopes_at(struct variable_reader *reader,
                                       const struct dwarf_function *function, uint64_t address);
/* Where a variable's entry puts it at an address, which is the file's own. */
struct scope_variable scopes_locate(struct variable_reader *reader, const struct dwarf_entry *entry,
                                    uint64_t address);
