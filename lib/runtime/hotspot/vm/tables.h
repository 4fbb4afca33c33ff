/*
 * libjvm's exported tables, kept as the fact "hotspot.tables": a run of entries, each a terminated
 * name and a u64. The names are "Type::field" (an offset, or a static's address), "sizeof Type",
 * "const NAME" and "flag NAME" (the address of its value).
 */
#pragma once

#include "target/target.h"

struct hotspot_tables {
    struct interner names;
    VECTOR(uint64_t) values;
};

void hotspot_tables_init(struct hotspot_tables *tables, struct target *target,
                         const struct module *module);
void hotspot_tables_deinit(struct hotspot_tables *tables);

/* The value of the first of the `|`-separated names that is listed, or ABSENT. */
uint64_t hotspot_tables_find(const struct hotspot_tables *tables, const char *names);
