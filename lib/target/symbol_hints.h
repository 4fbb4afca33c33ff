/*
 * Names that will be unavailable later, kept at capture as facts for btsym: the lines of the
 * target's perf map, and the symbols of modules whose file is gone.
 */
#pragma once

#include "target/target.h"

/* At capture, once every thread has been walked and the target runs again. */
void symbol_hints_record(struct target *target, const struct stack *stack);

/* At replay: what was recorded for a frame_lookup_address. `module` is the one there, or NULL. */
bool symbol_hints_find(struct target *target, const struct module *module, uint64_t address,
                       struct function *function);

/* Sets `fingerprint` for a module that has no build ID. Pass memory that is not recorded. */
void symbol_hints_fingerprint(struct memory *memory, struct arena *arena, struct module *module);

/* Parses "START SIZE NAME", in hexadecimal, and cuts the line ending off the name. */
bool perf_map_parse_line(char *line, struct function *function);
