/* The text of /proc/PID/maps, which a minidump may hold too. */
#pragma once

#include "base/map.h"
#include "memory/mapping.h"

/* What Linux appends to the path of a mapped file that has been unlinked. */
#define MAPS_DELETED_SUFFIX " (deleted)"

/* Cuts that suffix off `path`. Returns MAPPING_DELETED if it was there, or else zero. */
unsigned maps_strip_deleted(char *path);

/* The index of the first mapping that ends above `address`; the count if there is none. */
size_t maps_first_ending_after(const struct mappings *mappings, uint64_t address);

/* Replaces `mappings`. Changes `text`; the paths are kept in `paths`. */
void maps_parse(char *text, struct interner *paths, struct mappings *mappings);

/* Changes when any code is mapped or unmapped. */
uint64_t maps_code_hash(const struct mappings *mappings);
/* The same without JIT code. */
uint64_t maps_module_hash(const struct mappings *mappings);
