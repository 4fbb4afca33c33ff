/* A recorded process: its code, and its samples that are walked but not yet written. */
#pragma once

#include "capture/perf/space.h"

enum { THREAD_NAME_SIZE = 16 };

/* Terminated. Empty if unknown. */
struct thread_name {
    char text[THREAD_NAME_SIZE + 1];
};

struct walked_sample {
    uint32_t tid;
    struct thread_name name, command;
    uint64_t time, period; /* as recorded */
    const struct perf_event *event;
    struct kernel_stack kernel;
    struct stack stack;
};

struct recorded_process {
    uint32_t pid, parent_pid;
    struct thread_name command;
    uint64_t start_time;    /* of its program, by the recording's clock; zero if before that */
    size_t thread_count;    /* of those that refer to it */
    size_t inherited_count; /* of mappings */
    size_t index;           /* in the table */
    struct address_space space;
    VECTOR(struct walked_sample) samples;
    struct arena frames; /* of those */
    size_t waiting_size; /* of both */
    uint64_t written_count;
};
