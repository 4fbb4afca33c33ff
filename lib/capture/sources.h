/* Where snapshots come from. Each writes to the run's output. */
#pragma once

#include "base/input.h"
#include "capture/capture.h"

/* Live processes: once, or repeatedly. */
bool snapshot_live(struct run *run, struct error *error);
/* Adds the processes that have this name. Fails if there is none. */
bool snapshot_find_processes(const char *name, struct pid_list *pids, struct error *error);

/* Whether the input begins as a core, a minidump, a recording or the like does. */
bool snapshot_recognize_dump(const struct input *input);
bool snapshot_dump(struct run *run, struct input *input, struct error *error);

struct command_outcome {
    int status;   /* to exit with */
    bool is_kept; /* the output has something that the user wants to see */
};

/* Runs the command. It closes the output itself, and keeps it only if the outcome says so. */
struct command_outcome snapshot_command(struct run *run);
