/* Mach-O executables, libraries and the DWARF files of dSYM bundles, thin or universal. */
#pragma once

#include "object/object.h"

bool macho_recognize(struct bytes contents);
/* Borrows `contents`. With no `arch`, a universal file gives its first 64-bit slice. */
struct object *macho_open(struct bytes contents, const char *name, const struct arch *arch,
                          struct error *error);
