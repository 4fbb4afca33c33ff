/*
 * What identifies a file that has no build ID: a hash of its first page, then, where the memory
 * holds them (a core often does not), a hash of its read-only segments. Stripping changes neither.
 */
#pragma once

#include "object/object.h"

/* `segments` are at their addresses in `memory`. No bytes if even the first page is missing. */
struct bytes fingerprint_of_image(struct memory *memory, const struct object_segment *segments,
                                  size_t count, bool first_page_only, struct arena *arena);
struct bytes fingerprint_of_object(struct object *object, bool first_page_only);
bool fingerprint_matches(struct bytes fingerprint, struct object *object);
/* By the first page alone. */
bool fingerprint_starts_alike(struct bytes fingerprint, struct object *object);
/* The stamp of the file that a live process has mapped. Zero unless the capture's own snapshot
 * shows that its path still leads there. */
uint64_t fingerprint_mapped_stamp(const struct snapshot *snapshot, const struct module *module);
