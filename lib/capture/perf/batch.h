/*
 * Writes a process's waiting samples: a full snapshot and then deltas, each of one thread. Their
 * stacks are stored finished. A delta cannot take memory back, so a filter that walked a short copy
 * of a stack would go on into an earlier sample's bytes.
 */
#pragma once

#include "base/input.h"
#include "capture/perf/process.h"

/* Zero, with the first two set, is valid. */
struct batch_writer {
    struct run *run;
    const struct input *input;
    uint64_t clock_offset; /* as in perf_header */
    struct snapshot snapshot;
    const struct recorded_process *last_process; /* only to compare: it may be gone */
    VECTOR(struct thread) threads;               /* one for each sample */
    struct range_list memory;
    struct stream_writer writer;
    bool has_failed;
    struct error error;
};

/* Leaves the process with no samples. A failure sticks, and nothing more is written. */
void batch_write(struct batch_writer *batch, struct recorded_process *process);
void batch_writer_deinit(struct batch_writer *batch);
