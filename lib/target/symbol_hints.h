/*
 * Names that will not be had later, kept at capture as facts for btsym: the lines of the target's
 * perf map, and dynamic symbols of modules whose file is gone.
 */
#pragma once

#include "target/target.h"

/* At capture, with the target running. Remembers what it has seen in the snapshot's facts. */
void symbol_hints_record(struct target *target, const struct stack *stack);

/* What was recorded for a frame_lookup_address. The name lives as long as the snapshot's facts. */
bool symbol_hints_find(const struct snapshot *snapshot, uint64_t address,
                       struct function *function);

/* Sets `fingerprint` for a module that has no build ID. Pass memory that is not recorded. */
void symbol_hints_fingerprint(struct memory *memory, struct arena *arena, struct module *module);
