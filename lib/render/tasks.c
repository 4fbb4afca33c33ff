#include "render/tasks.h"

/* How the last task with a stack was counted. The next one is mostly counted alike. */
struct counted_stack {
    const struct task *task;
    bool selected;
    uint32_t entry;
};

bool render_wants_task(const struct render *render, const struct task *task)
{
    return render_matches_identity(render, task->name, (int64_t)task->id);
}

bool render_select_task(struct render *render, const struct snapshot *snapshot,
                        const struct task *task)
{
    return render_wants_task(render, task) &&
           render_select_stack(render, snapshot, task_stack(&snapshot->tasks, task));
}

static struct counted_stack count_afresh(struct render *render, const struct snapshot *snapshot,
                                         const struct task *task)
{
    if (!render_select_stack(render, snapshot, task_stack(&snapshot->tasks, task))) {
        return (struct counted_stack){.task = task};
    }
    struct tally *tally = render_tally(render);
    uint32_t thread = tally_add_thread(tally, (struct tally_thread){.pid = snapshot->pid,
                                                                    .command = snapshot->command,
                                                                    .name = task->kind,
                                                                    .task_kind = task->kind});
    return (struct counted_stack){task, true,
                                  tally_find_entry(tally, thread, render_stack(render))};
}

void render_count_tasks(struct render *render, const struct snapshot *snapshot)
{
    const struct task_list *tasks = &snapshot->tasks;
    if (tasks->count == 0) {
        return;
    }
    struct tally *tally = render_tally(render);
    AUTO_FREE struct counted_stack *stacks = allocate_zeroed(tasks->stacks.count, sizeof(*stacks));
    for (const struct task *task = tasks->items; task < tasks->items + tasks->count; task++) {
        if (task->thread || !render_wants_task(render, task)) {
            continue;
        }
        struct counted_stack *counted = &stacks[task->stack];
        if (!counted->task || strcmp(counted->task->kind, task->kind) != 0) {
            *counted = count_afresh(render, snapshot, task);
        }
        if (counted->selected) {
            tally_count(tally, counted->entry, 1, snapshot->period);
        }
        if (counted->selected && render->options.group) {
            tally_add_task(tally, (struct tally_task){task->id, task->name, counted->entry,
                                                      task->flags & TASK_INTERNAL});
        }
    }
}
