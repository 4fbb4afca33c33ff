#include "render/tasks_json.h"

#include "render/calls.h"
#include "render/waits/json.h"

static void write_origin(struct json_writer *json, const struct snapshot *snapshot,
                         const struct task *task)
{
    const struct thread *origin = task_origin(&snapshot->tasks, task);
    if (!origin && !task->creator) {
        return;
    }
    json_open_object(json, "created_by");
    if (task->creator) {
        json_unsigned(json, "task", task->creator);
    }
    if (origin && origin->stack.count > 0) {
        const struct frame *call = &origin->stack.frames[0];
        const struct symbol *symbol = snapshot_find_symbol(snapshot, frame_lookup_address(call));
        json_address(json, "pc", call->pc);
        if (symbol && symbol->count > 0) {
            json_string(json, "function", symbol->frames[0].function);
            json_string(json, "file", symbol->frames[0].file);
        }
        if (symbol && symbol->count > 0 && symbol->frames[0].line) {
            json_unsigned(json, "line", symbol->frames[0].line);
        }
    }
    json_close_object(json);
}

static void write_details(struct json_writer *json, const struct task *task)
{
    const struct task_details *details = task_details(task);
    if (details->awaited_count > 0) {
        json_open_array(json, task->flags & TASK_AWAITS_ANY ? "awaits_any" : "awaits");
        for (size_t index = 0; index < details->awaited_count; index++) {
            json_unsigned(json, NULL, details->awaited[index]);
        }
        json_close_array(json);
    }
    if (details->label_count > 0) {
        json_open_array(json, "labels");
        for (size_t index = 0; index < details->label_count; index++) {
            json_open_object(json, NULL);
            json_string(json, "key", details->labels[index].key);
            json_string(json, "value", details->labels[index].value);
            json_close_object(json);
        }
        json_close_array(json);
    }
}

void task_json_write(struct json_writer *json, const struct snapshot *snapshot,
                     const struct task *task)
{
    json_unsigned(json, "id", task->id);
    json_string(json, "kind", task->kind);
    json_string(json, "name", task->name);
    json_string(json, "state", task->state);
    json_string(json, "wait_reason", task->wait_reason);
    json_flag(json, "internal", task->flags & TASK_INTERNAL);
    if (task->thread) {
        json_integer(json, "thread", task->thread);
    }
    write_origin(json, snapshot, task);
    wait_json_write(json, snapshot, task->wait);
    write_details(json, task);
    json_string(json, "end", thread_end(task_stack(&snapshot->tasks, task)));
}

void task_json_write_members(struct json_writer *json, const struct tally *tally,
                             const struct group *group)
{
    if (!group->task_kind) {
        return;
    }
    json_open_array(json, "tasks");
    for (size_t member = 0; member < group->tasks.count; member++) {
        const struct tally_task *task = &tally->tasks.items[group->tasks.items[member]];
        json_open_object(json, NULL);
        json_integer(json, "pid",
                     tally->threads.items[tally->entries.items[task->entry].thread].pid);
        json_unsigned(json, "id", task->id);
        json_string(json, "kind", group->task_kind);
        json_string(json, "name", task->name);
        json_close_object(json);
    }
    json_close_array(json);
}
