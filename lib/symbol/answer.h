/* What the tables say of one address. */
#pragma once

#include "symbol/tables.h"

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
};

/* `unit` may be NULL. */
void answer_from_tables(struct answer *answer, struct bytes symbols, const struct unit_table *unit,
                        uint64_t address);
