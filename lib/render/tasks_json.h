/* Tasks in the JSON format. */
#pragma once

#include "render/groups.h"
#include "render/json_writer.h"
#include "snapshot/snapshot.h"

/* Every member of the task's object but `frames`. */
void task_json_write(struct json_writer *json, const struct snapshot *snapshot,
                     const struct task *task);
/* The member `tasks` of a group of tasks; nothing for any other group. */
void task_json_write_members(struct json_writer *json, const struct tally *tally,
                             const struct group *group);
