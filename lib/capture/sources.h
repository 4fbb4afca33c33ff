/* Where snapshots come from. Each writes to the run's output. */
#pragma once

#include "capture/capture.h"

/* -p: once, or repeatedly. */
bool snapshot_live(struct run *run, struct error *error);
/* -c: a core or a minidump. */
bool snapshot_core(struct run *run, struct error *error);
/* Runs the command, and returns the status to exit with. It closes the output itself. */
int snapshot_command(struct run *run);
