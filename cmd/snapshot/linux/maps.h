/* /proc/PID/maps. */
#pragma once

#include "base/map.h"
#include "memory/mapping.h"

/* Replaces `mappings`. Changes `text`; the paths are kept in `paths`. */
void maps_parse(char *text, struct interner *paths, struct mappings *mappings);

/* Changes when a file's code is mapped or unmapped, but not with JIT code. */
uint64_t maps_module_hash(const struct mappings *mappings);
