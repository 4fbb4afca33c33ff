/* Modules that a dump lists by address, path and ID, without necessarily holding their headers. */
#pragma once

#include "capture/core/core.h"

/*
 * Adds the module, described from the dump or else from its file. `listed` needs `start`, `path`,
 * `flags` and `build_id`; its `end`, if known, serves when there is no file.
 */
void listed_module_add(struct core *core, const struct module *listed);

/* Where a dump lists no mapping, gives each module one for its code. Sorts the mappings. */
void listed_module_map_code(struct core *core);
