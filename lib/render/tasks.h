/* Selecting and counting tasks. What depends only on a stack is done once for each stack. */
#pragma once

#include "render/render.h"

/* Applies --thread alone, to the task's name and id. */
bool render_wants_task(const struct render *render, const struct task *task);
/* As render_select: fills in `render->calls`, or returns false if the options leave it out. */
bool render_select_task(struct render *render, const struct snapshot *snapshot,
                        const struct task *task);
/* Adds the tasks to the tally, but for those on a thread, whose stack is counted already. */
void render_count_tasks(struct render *render, const struct snapshot *snapshot);
