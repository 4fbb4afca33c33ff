/* The unwinder and the runtimes, run over a stream's snapshots. Zero is a valid empty replay. */
#pragma once

#include "runtime/runtime.h"

struct replay {
    /* Set `notices`, and the members for files if any may be opened. */
    struct target target;
    struct unwinder *unwinder;
    struct runtime_set runtimes;
    struct arena results; /* of the latest snapshot */
};

/* Call for every snapshot, in order. Fails for an architecture that this release lacks. */
bool replay_begin(struct replay *replay, struct snapshot *snapshot, struct error *error);
void replay_deinit(struct replay *replay);

/* These fill in the threads that are not carried, until the next replay_begin. */
void replay_unwind(struct replay *replay, struct unwind_options options);
void replay_describe(struct replay *replay, struct describe_options options);

/* A replay with what its two stages are asked for. */
struct replay_stages {
    struct replay replay;
    struct unwind_options unwind;
    struct describe_options describe;
};

/* Each calls replay_begin, and then runs its stage. The context is the replay_stages. */
bool replay_run_unwind(void *context, struct snapshot *snapshot, struct error *error);
bool replay_run_describe(void *context, struct snapshot *snapshot, struct error *error);
