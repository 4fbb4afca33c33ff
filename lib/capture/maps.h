/* The text of /proc/PID/maps, which a minidump may hold too. */
#pragma once

#include "base/map.h"
#include "memory/mapping.h"

/* Replaces `mappings`. Changes `text`; the paths are kept in `paths`. */
void maps_parse(char *text, struct interner *paths, struct mappings *mappings);

/* Changes when any code is mapped or unmapped. */
uint64_t maps_code_hash(const struct mappings *mappings);
/* The same without JIT code. */
uint64_t maps_module_hash(const struct mappings *mappings);
