#include "render/waits/json.h"

#include "render/calls.h"

static void write_descriptor(struct json_writer *json, const struct wait_descriptor *descriptor)
{
    json_string(json, "operation", descriptor->operation);
    if (descriptor->fd != DESCRIPTOR_NONE) {
        json_integer(json, "fd", descriptor->fd);
    }
    json_string(json, "path", descriptor->path);
    json_string(json, "local", descriptor->local);
    json_string(json, "peer", descriptor->peer);
    json_flag(json, "inbound", descriptor->inbound);
    if (descriptor->has_queues) {
        json_unsigned(json, "receive_queue", descriptor->receive_queue);
        json_unsigned(json, "send_queue", descriptor->send_queue);
    }
    if (descriptor->count) {
        json_unsigned(json, "count", descriptor->count);
    }
    json_string(json, "summary", descriptor->summary);
}

static void write_processes(struct json_writer *json, const struct wait_info *wait)
{
    json_open_array(json, "processes");
    for (size_t index = 0; index < wait->process_count; index++) {
        json_open_object(json, NULL);
        json_integer(json, "pid", wait->processes[index].pid);
        json_string(json, "command", wait->processes[index].command);
        json_close_object(json);
    }
    json_close_array(json);
}

void wait_json_write(struct json_writer *json, const struct snapshot *snapshot,
                     const struct wait_info *wait)
{
    if (!wait) {
        return;
    }
    json_open_object(json, "waits_for");
    json_string(json, "kind", wait->kind);
    json_string(json, "type", wait->type);
    json_string(json, "name", wait->name);
    if (wait->address) {
        json_address(json, "address", wait->address);
    }
    if (wait->descriptor) {
        write_descriptor(json, wait->descriptor);
    }
    if (wait->owner) {
        json_integer(json, "owner", wait->owner);
    }
    if (wait->owner_task) {
        json_unsigned(json, "owner_task", wait->owner_task);
    }
    if (wait->owner_pid) {
        json_integer(json, "owner_pid", wait->owner_pid);
    }
    const struct thread *owner = snapshot_find_owner(snapshot, wait);
    json_string(json, "owner_name", owner ? thread_name(owner) : wait->owner_name);
    if (wait->process_count > 0) {
        write_processes(json, wait);
    }
    json_flag(json, "timed", wait->timed);
    json_close_object(json);
}

static void write_ids(struct json_writer *json, const char *key, const struct wait_graph *graph,
                      struct wait_deadlock deadlock, enum wait_node_kind kind)
{
    json_open_array(json, key);
    for (size_t index = 0; index < deadlock.count; index++) {
        const struct wait_node *node = wait_graph_member(graph, deadlock, index);
        if (node->kind == kind) {
            json_integer(json, NULL, node->id);
        } else if (kind == WAIT_NODE_PROCESS && node->kind == WAIT_NODE_THREAD) {
            json_integer(json, NULL, graph->processes.items[node->process].pid);
        }
    }
    json_close_array(json);
}

void wait_json_write_deadlock(struct json_writer *json, const struct wait_graph *graph,
                              struct wait_deadlock deadlock, bool with_pid)
{
    json_open_object(json, NULL);
    if (with_pid) {
        uint32_t process = wait_graph_member(graph, deadlock, 0)->process;
        json_integer(json, "pid", graph->processes.items[process].pid);
    }
    write_ids(json, "threads", graph, deadlock, WAIT_NODE_THREAD);
    if (deadlock.task_count > 0) {
        write_ids(json, "tasks", graph, deadlock, WAIT_NODE_TASK);
    }
    if (deadlock.spans_processes) {
        write_ids(json, "pids", graph, deadlock, WAIT_NODE_PROCESS);
    }
    json_boolean(json, "certain", deadlock.certain);
    json_close_object(json);
}

void wait_json_hold(struct wait_json_backlog *backlog, struct buffer *out, size_t start)
{
    buffer_append(&backlog->text, out->items + start, out->count - start - strlen("}\n"));
    VECTOR_PUSH(&backlog->ends, backlog->text.count);
    out->count = start;
}

/* Appends each deadlock, after a comma, to the list of each process that is in it. */
static void list_deadlocks(const struct wait_graph *graph, struct buffer *lists)
{
    AUTO_FREE size_t *latest = allocate_zeroed(graph->processes.count, sizeof(*latest));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t number = 1; number <= graph->deadlocks.count; number++) {
        struct wait_deadlock deadlock = graph->deadlocks.items[number - 1];
        struct json_writer json CLEANUP(json_writer_deinit);
        text.count = 0;
        json_writer_init(&json, &text);
        wait_json_write_deadlock(&json, graph, deadlock, false);
        for (size_t index = 0; index < deadlock.count; index++) {
            uint32_t process = wait_graph_member(graph, deadlock, index)->process;
            if (latest[process] != number) {
                buffer_append_string(&lists[process], latest[process] ? "," : ",\"deadlocks\":[");
                buffer_append(&lists[process], text.items, text.count);
                latest[process] = number;
            }
        }
    }
}

void wait_json_release(struct wait_json_backlog *backlog, const struct wait_graph *graph,
                       struct buffer *out)
{
    if (backlog->ends.count == 0) {
        return;
    }
    AUTO_FREE struct buffer *lists = allocate_zeroed(graph->processes.count, sizeof(*lists));
    list_deadlocks(graph, lists);
    struct buffer *list = lists + graph->processes.count - backlog->ends.count;
    size_t start = 0;
    for (size_t index = 0; index < backlog->ends.count; index++, list++) {
        buffer_append(out, backlog->text.items + start, backlog->ends.items[index] - start);
        buffer_append(out, list->items, list->count);
        buffer_append_string(out, list->count > 0 ? "]}\n" : "}\n");
        start = backlog->ends.items[index];
        buffer_deinit(list);
    }
    backlog->text.count = backlog->ends.count = 0;
}

void wait_json_backlog_deinit(struct wait_json_backlog *backlog)
{
    buffer_deinit(&backlog->text);
    VECTOR_DEINIT(&backlog->ends);
}
