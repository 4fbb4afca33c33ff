#include "snapshot/snapshot.h"

const struct task *task_list_find(const struct task_list *tasks, uint64_t id)
{
    size_t below = count_at_or_below(tasks->items, tasks->count, sizeof(struct task), id);
    return below > 0 && tasks->items[below - 1].id == id ? &tasks->items[below - 1] : NULL;
}

const struct thread *task_stack(const struct task_list *tasks, const struct task *task)
{
    return &tasks->stacks.items[task->stack];
}

const struct thread *task_origin(const struct task_list *tasks, const struct task *task)
{
    return task->origin ? &tasks->stacks.items[task->origin - 1] : NULL;
}

const struct task_details *task_details(const struct task *task)
{
    static const struct task_details none;
    return task->details ? task->details : &none;
}

void task_list_clear(struct task_list *tasks)
{
    tasks->count = tasks->stacks.count = 0;
}

void task_list_deinit(struct task_list *tasks)
{
    VECTOR_DEINIT(&tasks->stacks);
    VECTOR_DEINIT(tasks);
}
