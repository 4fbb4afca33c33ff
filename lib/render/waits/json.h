/* Waits and deadlocks in the JSON format. */
#pragma once

#include "render/json_writer.h"
#include "render/waits/graph.h"

/* The member `waits_for`; nothing if `wait` is NULL. */
void wait_json_write(struct json_writer *json, const struct snapshot *snapshot,
                     const struct wait_info *wait);
/* One object. `with_pid` adds the process of its first member. */
void wait_json_write_deadlock(struct json_writer *json, const struct wait_graph *graph,
                              struct wait_deadlock deadlock, bool with_pid);

/*
 * A deadlock is listed in the object of each process that is in it, but is known only once the last
 * snapshot of the capture has come. Until then the objects wait here. Zero is a valid empty value.
 */
struct wait_json_backlog {
    struct buffer text;
    VECTOR(size_t) ends; /* of each object; they are those of the graph's last processes */
};

/* Moves the object that starts at `start` and ends with "}\n" out of `out`. */
void wait_json_hold(struct wait_json_backlog *backlog, struct buffer *out, size_t start);
/* Appends the objects, each with its deadlocks, and empties the backlog. */
void wait_json_release(struct wait_json_backlog *backlog, const struct wait_graph *graph,
                       struct buffer *out);
void wait_json_backlog_deinit(struct wait_json_backlog *backlog);
