/*
 * A Mach-O image as it lies loaded in a target's memory. System libraries have no other form: they
 * exist only in dyld's shared cache. The module spans __TEXT alone, as that cache scatters the
 * rest.
 */
#pragma once

#include "object/object.h"

/* Fills in the module from the header at `address`. `path` is the install name, or NULL. */
bool macho_image_describe(struct memory *memory, uint64_t address, struct arena *arena,
                          struct module *module);

/* Addresses are the target's; zero or false where there is no such thing. */
uint64_t macho_image_section(struct memory *memory, const struct module *module, const char *name);
uint64_t macho_image_symbol(struct memory *memory, const struct module *module, const char *name);
bool macho_image_function_at(struct memory *memory, const struct module *module, uint64_t address,
                             struct arena *arena, struct object_symbol *symbol);
