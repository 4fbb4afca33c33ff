#include "render/cause.h"

size_t cause_find_call(const struct cause *cause, const struct calls *calls)
{
    size_t index = 0;
    while (index < calls->count &&
           !(calls->items[index].physical && cause_is_frame(cause, calls->items[index].physical))) {
        index++;
    }
    return index;
}

/* An index into the thread's "frames", which leave the marks out. */
static void write_frame_index(struct render *render, struct json_writer *json,
                              const struct snapshot *snapshot)
{
    const struct thread *thread = snapshot_crashed_thread(snapshot);
    if (!thread || !render_select(render, snapshot, thread)) {
        return;
    }
    size_t call = cause_find_call(&snapshot->cause, &render->calls);
    size_t marks = 0;
    for (size_t index = 0; index < call; index++) {
        marks += (render_site(render, index)->content.flags & SITE_MARK) != 0;
    }
    if (call < render->calls.count) {
        json_unsigned(json, "frame", call - marks);
    }
}

void cause_write_json(struct render *render, struct json_writer *json,
                      const struct snapshot *snapshot)
{
    const struct cause *cause = &snapshot->cause;
    if (!cause->kind) {
        return;
    }
    json_open_object(json, "cause");
    json_string(json, "kind", cause->kind);
    json_string(json, "signal", cause->signal);
    if (cause->has_address) {
        json_address(json, "address", cause->address);
    }
    json_string(json, "access", cause->access);
    json_string(json, "instruction", cause->instruction);
    json_string(json, "path", cause->path);
    write_frame_index(render, json, snapshot);
    if (cause->sender_pid) {
        json_integer(json, "sender_pid", cause->sender_pid);
    }
    json_string(json, "sender", cause->sender);
    json_string(json, "type", cause->type);
    json_lines(json, "message", cause->message);
    json_string(json, "location", cause->location);
    json_close_object(json);
}
