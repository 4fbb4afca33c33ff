/* What the tables say of one address. */
#pragma once

#include "symbol/demangle.h"
#include "symbol/tables/tables.h"

/* Unknown strings are NULL, and unknown numbers zero. Strings last as long as the tables. */
struct source_location {
    const char *function; /* still mangled */
    const char *file;
    uint32_t line;
    uint16_t column, discriminator;
};

/* Zero is a valid empty answer, which can be reused. */
struct answer {
    VECTOR(struct source_location) locations; /* innermost first; all but the last are inlined */
    uint64_t function_start;                  /* zero when unknown */
    const char *described; /* DWARF's name for the last one, where a symbol has named it too */
    enum mangling mangling;
};

/* `unit` may be NULL. */
void answer_from_tables(struct answer *answer, struct bytes symbols, const struct unit_table *unit,
                        uint64_t address);

/* How much of the last function's name is not a compiler's suffix, as in f.cold or f.isra.0. */
size_t answer_plain_name_length(const struct answer *answer);
