/* One object per snapshot, or with --group one for the whole input. */
#include "render/waits/json.h"
#include "render/cause.h"
#include "render/cfa_rule.h"
#include "render/groups.h"
#include "render/json_writer.h"
#include "render/render.h"
#include "render/tasks.h"
#include "render/tasks_json.h"

struct json_state {
    struct interner deadlocks; /* with --group: the distinct ones, as JSON */
    struct wait_json_backlog backlog;
    struct buffer scratch;
    /* The way that the previous frame was found, which the next one mostly shares. */
    struct buffer via, via_member;
};

static void release(void *opaque)
{
    struct json_state *state = opaque;
    interner_deinit(&state->deadlocks);
    wait_json_backlog_deinit(&state->backlog);
    buffer_deinit(&state->scratch);
    buffer_deinit(&state->via);
    buffer_deinit(&state->via_member);
}

static void write_site(struct json_writer *json, const struct site_content *content)
{
    const struct managed_site *source = &content->source;
    json_string(json, "kind", source->kind);
    json_string(json, "tier", source->tier);
    json_string(json, "module", source->module);
    if (source->module && content->address) {
        json_address(json, "offset", content->address);
    }
    json_string(json, "function", source->function);
    json_string(json, "signature", source->signature);
    json_string(json, "generic_arguments", source->generic_arguments);
    json_string(json, "wrapper", source->wrapper);
    json_string(json, "file", source->file);
    if (source->line) {
        json_unsigned(json, "line", source->line);
    }
    if (content->source.column) {
        json_unsigned(json, "column", content->source.column);
    }
    if (source->bytecode_offset != OFFSET_UNKNOWN) {
        json_integer(json, "bytecode_offset", source->bytecode_offset);
    }
    if (source->native_offset != OFFSET_UNKNOWN) {
        json_integer(json, "native_offset", source->native_offset);
    }
    json_flag(json, "inlined", content->flags & SITE_INLINED);
    json_flag(json, "tail_call", content->flags & SITE_TAIL_CALL);
    json_flag(json, "hosted", content->flags & SITE_HOSTED);
    json_flag(json, "approximate", content->flags & SITE_APPROXIMATE);
}

/*
 * A frame is put together from pieces that are encoded once, which is far faster than
 * encoding each. This starts such a piece: an object that is never closed.
 */
static void begin_members(struct json_writer *json, struct buffer *members)
{
    json_writer_init(json, members);
    json_open_object(json, NULL);
    members->count = 0;
}

static struct bytes site_members(struct render *render, struct site *site)
{
    struct json_state *state = render->format_state;
    if (!site->rendered) {
        struct json_writer json CLEANUP(json_writer_deinit);
        begin_members(&json, &state->scratch);
        write_site(&json, &site->content);
        struct bytes members = arena_bytes(&render->sites.arena, buffer_bytes(&state->scratch));
        site->rendered = arena_copy(&render->sites.arena, &members, sizeof(members));
    }
    return *(const struct bytes *)site->rendered;
}

static void append_via(struct render *render, const char *via)
{
    struct json_state *state = render->format_state;
    if (state->via.count == 0 || strcmp(state->via.items, via) != 0) {
        state->via.count = 0;
        buffer_append(&state->via, via, strlen(via) + 1);
        struct json_writer json CLEANUP(json_writer_deinit);
        begin_members(&json, &state->via_member);
        json_string(&json, "via", via);
    }
    buffer_append_char(&render->out, ',');
    buffer_append(&render->out, state->via_member.items, state->via_member.count);
}

static inline void append_address(struct buffer *out, const char *opening, uint64_t address)
{
    buffer_append_string(out, opening);
    buffer_append_hex(out, address, 1);
    buffer_append_char(out, '"');
}

static void append_physical(struct render *render, const struct arch *arch,
                            const struct frame *frame)
{
    /* In the order of the bits of enum frame_flag. */
    static const char *const flag_names[] = {"\"interrupted\"", "\"signal\"",
                                             "\"bad-pc\"",      "\"bad-frame-pointer\"",
                                             "\"after-gap\"",   "\"stack-switch\""};
    struct buffer *out = &render->out;
    if (arch || frame->sp) {
        append_address(out, ",\"sp\":\"0x", frame->sp);
    }
    if (frame->fp) {
        append_address(out, ",\"fp\":\"0x", frame->fp);
    }
    if (render->options.registers) {
        size_t start = out->count;
        buffer_append_string(out, ",\"cfa\":\"");
        bool is_known = append_cfa_rule(out, arch, frame);
        buffer_append_char(out, '"');
        out->count = is_known ? out->count : start;
    }
    buffer_append_string(out, ",\"flags\":[");
    const char *separator = "";
    for (size_t bit = 0; frame->flags >> bit && bit < COUNT_OF(flag_names); bit++) {
        if (frame->flags & (1U << bit)) {
            buffer_append_string(out, separator);
            buffer_append_string(out, flag_names[bit]);
            separator = ",";
        }
    }
    buffer_append_char(out, ']');
}

static void append_values(struct buffer *out, const struct call *call, bool slots)
{
    struct json_writer json = {0};
    size_t count = 0;
    const struct managed_value *values = call_values(call, &count);
    for (size_t index = 0; index < count; index++) {
        const struct managed_value *value = &values[index];
        if ((value->role == VALUE_SLOT) != slots) {
            continue;
        }
        if (!json.generator) {
            buffer_append_string(out, slots ? ",\"slots\":" : ",\"variables\":");
            json_writer_init(&json, out);
            json_open_array(&json, NULL);
        }
        json_open_object(&json, NULL);
        json_string(&json, "name", value->name);
        if (!slots) {
            json_string(&json, "role", value->role == VALUE_ARGUMENT ? "argument" : "local");
        }
        json_string(&json, "type", value->type);
        json_string(&json, "value", value->value);
        json_close_object(&json);
    }
    if (json.generator) {
        json_close_array(&json);
        json_writer_deinit(&json);
    }
}

static void append_locks(struct buffer *out, const struct managed_frame *frame)
{
    buffer_append_string(out, ",\"locked\":");
    struct json_writer json;
    json_writer_init(&json, out);
    json_open_array(&json, NULL);
    for (size_t index = 0; index < frame->lock_count; index++) {
        json_open_object(&json, NULL);
        json_string(&json, "type", frame->locks[index].type);
        json_address(&json, "address", frame->locks[index].address);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_writer_deinit(&json);
}

static void append_source(struct render *render, const char *source)
{
    struct json_state *state = render->format_state;
    struct json_writer json CLEANUP(json_writer_deinit);
    begin_members(&json, &state->scratch);
    json_string(&json, "source", source);
    buffer_append_char(&render->out, ',');
    buffer_append(&render->out, state->scratch.items, state->scratch.count);
}

static void write_frames(struct render *render, struct json_writer *json, const struct arch *arch)
{
    struct buffer *out = &render->out;
    json_open_array(json, "frames");
    bool is_first = true;
    for (size_t index = 0; index < render->calls.count; index++) {
        const struct call *call = &render->calls.items[index];
        struct site *site = render_site(render, index);
        if (site->content.flags & SITE_MARK) {
            continue;
        }
        buffer_append(out, ",", !is_first);
        buffer_append_char(out, '{');
        is_first = false;
        if (call->physical) {
            append_address(out, "\"pc\":\"0x", call->physical->pc);
            buffer_append_char(out, ',');
        }
        struct bytes members = site_members(render, site);
        buffer_append(out, members.data, members.size);
        if (call->physical && call->physical->via) {
            append_via(render, call->physical->via);
        }
        if (call->physical && call->is_physical) {
            append_physical(render, arch, call->physical);
        }
        if (call->managed && call->managed->lock_count > 0) {
            append_locks(out, call->managed);
        }
        if (call->native && call->native->source) {
            append_source(render, call->native->source);
        }
        if (call_has_values(call)) {
            append_values(out, call, false);
            append_values(out, call, true);
        }
        buffer_append_char(out, '}');
        render_spill(render);
    }
    json_close_array(json);
}

static void write_registers(struct json_writer *json, const struct arch *arch,
                            const struct registers *registers)
{
    json_open_object(json, "registers");
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        if (registers_has(registers, slot)) {
            json_address(json, arch->register_names[slot], registers_get(registers, slot));
        }
    }
    json_close_object(json);
}

static void write_thread(struct render *render, struct json_writer *json,
                         const struct snapshot *snapshot, const struct thread *thread)
{
    json_open_object(json, NULL);
    json_integer(json, "tid", thread->tid);
    json_string(json, "name", thread_name(thread));
    json_string(json, "state", thread->state);
    json_string(json, "syscall", thread->syscall);
    json_string(json, "wchan", thread->wchan);
    if (thread->cpu_time) {
        json_unsigned(json, "cpu_ns", thread->cpu_time);
    }
    json_string(json, "note", thread->note);
    json_flag(json, "crashed", thread->crashed);
    json_string(json, "runtime_state", thread->managed.state);
    json_string(json, "holds", thread->managed.holds);
    wait_json_write(json, snapshot, thread_wait(thread));
    if (render->options.registers && snapshot->arch && thread->registers.known) {
        write_registers(json, snapshot->arch, &thread->registers);
    }
    json_string(json, "end", thread_end(thread));
    write_frames(render, json, snapshot->arch);
    json_close_object(json);
}

static void write_tasks(struct render *render, struct json_writer *json,
                        const struct snapshot *snapshot)
{
    const struct task_list *tasks = &snapshot->tasks;
    json_open_array(json, "tasks");
    for (size_t index = 0; index < tasks->count; index++) {
        if (render_select_task(render, snapshot, &tasks->items[index])) {
            json_open_object(json, NULL);
            task_json_write(json, snapshot, &tasks->items[index]);
            write_frames(render, json, NULL);
            json_close_object(json);
            render_spill(render);
        }
    }
    json_close_array(json);
}

static void write_process(struct json_writer *json, const struct snapshot *snapshot)
{
    json_integer(json, "pid", snapshot->pid);
    if (snapshot->parent_pid) {
        json_integer(json, "parent_pid", snapshot->parent_pid);
    }
    json_string(json, "command", snapshot->command);
    json_string(json, "command_line", snapshot->command_line);
    json_string(json, "arch", snapshot->arch_name);
    json_string(json, "os", snapshot->os);
    json_string(json, "source", snapshot->source);
    json_string(json, "reason", snapshot->reason);
    json_string(json, "signal", snapshot->signal);
    if (snapshot->has_fault_address) {
        json_address(json, "fault_address", snapshot->fault_address);
    }
    json_string(json, "input", snapshot->input);
    json_string(json, "event", snapshot->event);
    const struct {
        const char *key;
        uint64_t value;
    } times[] = {{"time_ns", snapshot->time},
                 {"period_ns", snapshot->period},
                 {"weight", snapshot->weight},
                 {"pause_ns", snapshot->pause}};
    for (size_t index = 0; index < COUNT_OF(times); index++) {
        if (times[index].value) {
            json_unsigned(json, times[index].key, times[index].value);
        }
    }
    json_boolean(json, "simultaneous", snapshot->simultaneous);
}

static void write_object(struct render *render, const struct snapshot *snapshot)
{
    struct json_writer json CLEANUP(json_writer_deinit);
    json_writer_init(&json, &render->out);
    json_open_object(&json, NULL);
    write_process(&json, snapshot);
    cause_write_json(render, &json, snapshot);
    if (render->graph.deadlocks.count > 0) {
        json_open_array(&json, "deadlocks");
        for (size_t index = 0; index < render->graph.deadlocks.count; index++) {
            wait_json_write_deadlock(&json, &render->graph, render->graph.deadlocks.items[index],
                                     render->options.group);
        }
        json_close_array(&json);
    }
    json_open_array(&json, "threads");
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        if (render_select(render, snapshot, &snapshot->threads.items[index])) {
            write_thread(render, &json, snapshot, &snapshot->threads.items[index]);
        }
    }
    json_close_array(&json);
    if (snapshot->tasks.count > 0) {
        write_tasks(render, &json, snapshot);
    }
    json_close_object(&json);
    buffer_append_char(&render->out, '\n');
}

static void write_snapshot(struct render *render, const struct snapshot *snapshot)
{
    struct json_state *state = render->format_state;
    if (snapshot->capture == 0 || !render->graph.may_deadlock) {
        write_object(render, snapshot);
        return;
    }
    struct output *output = render->output;
    size_t start = render->out.count;
    render->output = NULL;
    write_object(render, snapshot);
    render->output = output;
    wait_json_hold(&state->backlog, &render->out, start);
}

static void finish_capture(struct render *render)
{
    struct json_state *state = render->format_state;
    wait_json_release(&state->backlog, &render->graph, &render->out);
    for (size_t index = 0; render->options.group && index < render->graph.deadlocks.count;
         index++) {
        struct json_writer json CLEANUP(json_writer_deinit);
        state->scratch.count = 0;
        json_writer_init(&json, &state->scratch);
        wait_json_write_deadlock(&json, &render->graph, render->graph.deadlocks.items[index],
                                 render->options.group);
        interner_add(&state->deadlocks, buffer_bytes(&state->scratch));
    }
}

static const char *end_of_stack(const struct sites *sites, struct site_stack stack)
{
    const char *end = END_COMPLETE;
    for (size_t index = 0; index < stack.count; index++) {
        const struct site_content *content = &sites_at(sites, stack.sites[index])->content;
        end = content->flags & SITE_MARK ? content->source.function : end;
    }
    return end;
}

static void write_groups(struct render *render, struct json_writer *json, const char *key,
                         enum grouping grouping)
{
    struct groups groups CLEANUP(groups_deinit);
    groups_init(&groups, &render->tally, &render->sites, grouping);
    json_open_array(json, key);
    for (size_t index = 0; index < groups.count; index++) {
        const struct group *group = &groups.items[index];
        json_open_object(json, NULL);
        json_count(json, "count", group->count);
        json_string(json, "signature", group->signature);
        json_open_array(json, "threads");
        for (size_t member = 0; !group->task_kind && member < group->threads.count; member++) {
            const struct tally_thread *thread =
                &render->tally.threads.items[group->threads.items[member]];
            json_open_object(json, NULL);
            json_integer(json, "pid", thread->pid);
            json_string(json, "command", thread->command);
            json_integer(json, "tid", thread->tid);
            json_string(json, "name", thread->name);
            json_string(json, "signal", thread->signal);
            json_string(json, "input", thread->input);
            if (thread->time) {
                json_unsigned(json, "time_ns", thread->time);
            }
            json_string(json, "type", thread->type);
            json_string(json, "message", thread->message);
            json_close_object(json);
        }
        json_close_array(json);
        task_json_write_members(json, &render->tally, group);
        json_string(json, "end", end_of_stack(&render->sites, group->stack));
        render_load_stack(render, group->stack);
        write_frames(render, json, NULL);
        json_close_object(json);
    }
    json_close_array(json);
}

static bool write_tally(struct render *render, struct error *error UNUSED)
{
    const struct json_state *state = render->format_state;
    struct json_writer json CLEANUP(json_writer_deinit);
    json_writer_init(&json, &render->out);
    json_open_object(&json, NULL);
    json_unsigned(&json, "snapshots", render->tally.snapshot_count);
    json_open_array(&json, "deadlocks");
    for (size_t index = 0; index < state->deadlocks.strings.count; index++) {
        json_raw(&json, NULL, state->deadlocks.strings.items[index]);
    }
    json_close_array(&json);
    write_groups(render, &json, "crashes", GROUP_BY_CRASH);
    write_groups(render, &json, "groups", GROUP_BY_STACK);
    json_close_object(&json);
    buffer_append_char(&render->out, '\n');
    return true;
}

const struct format format_json = {
    .name = "json",
    .options = TAKES_SELECTION | TAKES_GROUP | TAKES_REGISTERS,
    .accepts_unnamed = true,
    .state_size = sizeof(struct json_state),
    .release = release,
    .write_snapshot = write_snapshot,
    .finish_capture = finish_capture,
    .write_tally = write_tally,
};
