/*
 * The tables that libjvm exports for debuggers (runtime/vmStructs.hpp, JDK 8 to 25), kept as the
 * fact "hotspot.tables" in the form of `struct layout_names`. The names are "Type::field" (an
 * offset, or a static's address), "sizeof Type", "const NAME" and "flag NAME" (the address of its
 * value). Only the wanted entries are kept, and those of the VM's routines.
 */
#pragma once

#include "target/target.h"

#define ROUTINE_PREFIX "StubRoutines::_"

typedef void wanted_lister(struct interner *wanted);

/* Adds each of the `|`-separated names. */
void hotspot_tables_want(struct interner *wanted, const char *names);

/* `list_wanted` is called by the capture's first call alone. Later ones may pass NULL. */
struct bytes hotspot_tables_read(struct target *target, const struct module *module,
                                 wanted_lister *list_wanted);
