/*
 * Range lists and location lists. libdwarf would index those of every unit for each handle, and
 * reads a split unit's wrongly before release 0.11.1.
 */
#pragma once

#include "symbol/dwarf/unit.h"

/* Adds a span with that value for each range of an entry that the linker kept. */
void dwarf_add_ranges(const struct dwarf_unit *unit, const struct attribute_value *attributes,
                      uint32_t value, struct spans *spans);

/* The expression that a location attribute gives for an address. Empty if it gives none. */
struct bytes dwarf_location_at(const struct dwarf_unit *unit, struct attribute_value location,
                               uint64_t address);
