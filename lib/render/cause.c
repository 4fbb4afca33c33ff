#include "render/cause.h"

void cause_write_json(struct json_writer *json, const struct cause *cause)
{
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
    if (cause->sp) {
        json_address(json, "pc", cause->pc);
        json_address(json, "sp", cause->sp);
    }
    if (cause->sender_pid) {
        json_integer(json, "sender_pid", cause->sender_pid);
    }
    json_string(json, "sender", cause->sender);
    json_string(json, "type", cause->type);
    json_string(json, "message", cause->message);
    json_close_object(json);
}
