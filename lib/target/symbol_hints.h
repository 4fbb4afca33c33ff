/*
 * Names that will be unavailable later, kept at capture as facts for btsym: the lines of the
 * target's perf map, and the symbols of modules whose file is gone.
 */
#pragma once

#include "target/target.h"

#include <stdio.h>
#include <sys/stat.h>

/* At capture, once every thread has been walked and the target runs again. */
void symbol_hints_record(struct target *target, const struct stack *stack);

/* NULL unless it is a plain file of `owner`, or of root. */
FILE *perf_map_open(const char *path, uid_t owner, struct stat *status);
typedef FILE *perf_map_opener(void *context);
/* The part for code in no module. One pass over the map, if any is needed, serves all the threads.
 */
void symbol_hints_record_generated(struct target *target, const struct thread *threads,
                                   size_t count, perf_map_opener *open_map, void *context);

/* At replay: what was recorded for a frame_lookup_address. `module` is the one there, or NULL. */
bool symbol_hints_find(struct target *target, const struct module *module, uint64_t address,
                       struct function *function);

/* Sets `fingerprint` for a module that has no build ID. Pass memory that is not recorded. */
void symbol_hints_fingerprint(struct memory *memory, struct arena *arena, struct module *module);

/* Parses "START SIZE NAME", in hexadecimal, and cuts the line ending off the name. */
bool perf_map_parse_line(char *line, struct function *function);
