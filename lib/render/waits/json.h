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
