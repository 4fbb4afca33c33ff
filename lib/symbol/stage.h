/* The symbol stage: looks up each distinct address of a snapshot's native frames. */
#pragma once

#include "symbol/export.h"
#include "symbol/session.h"
#include "target/target.h"

struct symbol_options {
    struct session_options session;
    const char *export_directory;
    bool drop_memory;
    bool variables; /* the snapshots must then have their registers */
};

struct symbol_stage {
    struct session session;
    struct exporter exporter;
    bool wants_variables;
    struct target target;
    struct map seen;            /* the addresses looked up since the last full snapshot */
    VECTOR(uint64_t) addresses; /* those that are new in this snapshot, sorted */
    /* For each module that has some: a request for those addresses, and what else it takes. */
    VECTOR(struct symbol_request) requests;
    VECTOR(struct named_module) modules;
    struct answer answer;
    struct map demangled; /* by where the symbolizer's string ends */
    struct arena names;
    struct buffer scratch;
};

void symbol_stage_init(struct symbol_stage *state, const struct symbol_options *options,
                       struct notices *notices);
/* Also writes what was parsed to the cache. */
void symbol_stage_deinit(struct symbol_stage *state);
/* Call for every snapshot, in order. `context` is the stage. */
bool symbol_stage_run(void *context, struct snapshot *snapshot, struct error *error);
