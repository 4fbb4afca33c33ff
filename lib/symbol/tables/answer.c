#include "symbol/tables/answer.h"

#include "base/text.h"

static void add_locations(struct answer *answer, const struct unit_table *unit, uint64_t address)
{
    struct position position = unit_table_position(unit, address);
    const struct scope *scope = unit_table_scope(unit, address);
    if (!scope && position.file == STRING_NONE) {
        return;
    }
    do {
        struct source_location location = {scope ? unit_table_string(unit, scope->name) : NULL,
                                           unit_table_string(unit, position.file), position.line,
                                           position.column, position.discriminator};
        VECTOR_PUSH(&answer->locations, location);
        position = scope ? scope->call : position;
        scope = scope ? unit_table_parent(unit, scope) : NULL;
    } while (scope);
}

/*
 * The symbol is fuller than a name in DWARF, which may lack its scope, parameters or ".cold". But
 * where identical functions were folded, only DWARF knows which one its lines are from.
 */
static const char *better_name(const char *described, const struct object_symbol *symbol)
{
    bool prefer_described =
        described && (symbol->flags & SYMBOL_ALIASED) && !text_starts_with(described, "__") &&
        strspn(described, "_") == strspn(symbol->name, "_") && !strchr(symbol->name, '.');
    return prefer_described ? described : symbol->name;
}

void answer_from_tables(struct answer *answer, struct bytes symbols, const struct unit_table *unit,
                        uint64_t address)
{
    answer->locations.count = 0;
    answer->function_start = 0;
    answer->described = NULL;
    uint32_t flags = unit ? unit->summary.flags : 0;
    answer->mangling = flags & UNIT_ADA       ? MANGLING_ADA
                       : flags & UNIT_FORTRAN ? MANGLING_FORTRAN
                                              : MANGLING_EVIDENT;
    if (unit) {
        add_locations(answer, unit, address);
    }
    struct object_symbol symbol;
    if (!symbol_table_find(symbols, address, &symbol)) {
        return;
    }
    if (answer->locations.count == 0) {
        VECTOR_PUSH(&answer->locations, (struct source_location){0});
    }
    struct source_location *outermost = VECTOR_LAST(&answer->locations);
    answer->described = outermost->function;
    outermost->function = better_name(outermost->function, &symbol);
    if (!outermost->file && answer->locations.count == 1) {
        outermost->file = symbol.file;
    }
    answer->function_start = symbol.address;
}

size_t answer_plain_name_length(const struct answer *answer)
{
    const char *name = VECTOR_LAST(&answer->locations)->function;
    /* With no DWARF there are no lines either, and the suffix helps to find the code. */
    return answer->described ? demangle_length_without_suffix(name, answer->described)
                             : strlen(name);
}
