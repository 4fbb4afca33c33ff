/* What a macOS process says of itself in its own memory, alive or in a dump. */
#pragma once

#include "snapshot/snapshot.h"

/* Adds the image at `address`, under `path` or else its install name, if there is one. */
void macho_process_add_image(struct snapshot *snapshot, struct memory *memory, uint64_t address,
                             const char *path);

/* Adds dyld and every image that its `dyld_all_image_infos` lists. */
void macho_process_add_listed_images(struct snapshot *snapshot, struct memory *memory,
                                     uint64_t list);

/*
 * Where the arguments and environment begin on the main thread's stack, or zero. They open with
 * the program's path, which `path` is set to.
 */
uint64_t macho_process_find_arguments(struct snapshot *snapshot, struct memory *memory,
                                      const char **path);

/* Sorts the modules, keeps one at each address, and calls a nameless program `path`. */
void macho_process_finish(struct snapshot *snapshot, const char *path);
