/*
 * Runs jobs in child processes, one for each processor. libdwarf is not thread-safe, and if damaged
 * input makes it crash or spin, only that job is lost.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

struct jobs {
    size_t count;
    /* Runs in a child, and appends the result. */
    void (*run)(void *context, size_t job, struct buffer *result);
    /* Runs in the caller for each job that finished, in any order. The result is 8-aligned. */
    void (*collect)(void *context, size_t job, struct bytes result);
    /* Runs in the caller, once the children have started. May be NULL. */
    void (*meanwhile)(void *context);
    /* Runs in the caller at the end. `failure` is NULL unless some jobs could not be started. */
    void (*finish)(void *context, const struct jobs *jobs, const struct error *failure);
    void *context;
    struct arena *results;
    size_t finished;
};

/* A fork takes longer with each mapped file, so the jobs of all modules share their workers. */
struct job_queue {
    struct jobs *items;
    size_t count, capacity;
};

/* Loads libdwarf if there are any jobs, runs them, and empties the queue. */
void workers_run(struct job_queue *queue);
