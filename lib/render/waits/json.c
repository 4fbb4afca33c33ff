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
