/* For people: what went wrong first, then each thread or group with its stack. */
#include "base/clock.h"
#include "render/groups.h"
#include "render/text_stack.h"
#include "render/text_style.h"
#include "render/waits/summary.h"

enum { REGISTERS_PER_LINE = 4, LISTED_MEMBERS = 8 };

struct text_state {
    struct text_rows rows;
    bool has_written;
    /* With --group: */
    struct buffer first_heading, scratch;
    struct interner deadlocks;
};

static void release(void *opaque)
{
    struct text_state *state = opaque;
    text_rows_deinit(&state->rows);
    buffer_deinit(&state->first_heading);
    buffer_deinit(&state->scratch);
    interner_deinit(&state->deadlocks);
}

static void write_identity(struct pen pen, int64_t tid, const char *name)
{
    buffer_append_signed(pen.out, tid);
    if (name && *name) {
        pen_name(pen, " \"", name);
        buffer_append_char(pen.out, '"');
    }
}

static void write_lock_kind(struct pen pen, const char *kind)
{
    pen_name(pen, "", strcmp(kind, "gil") == 0 ? "the GIL" : kind);
}

static void write_summary(struct pen pen, const struct render *render)
{
    const struct wait_graph *graph = &render->graph;
    for (size_t index = 0; index < graph->deadlocks.count; index++) {
        buffer_append_char(pen.out, '\n');
        wait_summary_write_deadlock(pen, graph, graph->deadlocks.items[index], render->options.all);
    }
    buffer_append_string(pen.out, graph->chains.count > 0 ? "\n" : "");
    wait_summary_write_chains(pen, graph, render->options.all);
}

static void write_time(struct pen pen, uint64_t nanoseconds)
{
    struct timespec time = timespec_of(nanoseconds);
    struct tm parts;
    if (nanoseconds != 0 && gmtime_r(&time.tv_sec, &parts)) {
        buffer_printf(pen.out, ", %d-%02d-%02d %02d:%02d:%02d.%03d UTC", parts.tm_year + 1900,
                      parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                      (int)(time.tv_nsec / NANOSECONDS_PER_MILLISECOND));
    }
}

static void write_crash(struct pen pen, const struct snapshot *snapshot)
{
    pen_begin(pen, STYLE_ALARM);
    pen_name(pen, "Crashed with ", snapshot->signal);
    if (snapshot->has_fault_address) {
        buffer_printf(pen.out, " at address 0x%" PRIx64, snapshot->fault_address);
    }
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        if (thread->crashed) {
            buffer_append_string(pen.out, " in thread ");
            write_identity(pen, thread->tid, thread_name(thread));
            break;
        }
    }
    pen_end_line(pen);
}

static void write_heading(struct pen pen, const struct snapshot *snapshot)
{
    pen_begin(pen, STYLE_HEADING);
    buffer_append_string(pen.out, "Process ");
    write_identity(pen, snapshot->pid, snapshot->command);
    pen_end(pen);
    buffer_printf(pen.out, "  %zu thread%s", snapshot->threads.count,
                  plural((double)snapshot->threads.count));
    pen_name(pen, ", ", snapshot->arch_name);
    pen_name(pen, ", ", snapshot->source);
    write_time(pen, snapshot->time);
    buffer_append_char(pen.out, '\n');
    if (snapshot->signal) {
        write_crash(pen, snapshot);
    }
    if (snapshot->reason && strcmp(snapshot->reason, "timeout") == 0) {
        pen_begin(pen, STYLE_ALARM);
        buffer_append_string(pen.out, "Timed out");
        pen_end_line(pen);
    }
}

static void write_registers(struct pen pen, const struct arch *arch,
                            const struct registers *registers)
{
    unsigned shown = 0;
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        if (registers_has(registers, slot)) {
            buffer_printf(pen.out, "  %4s 0x", arch->register_names[slot]);
            buffer_append_hex(pen.out, registers_get(registers, slot),
                              2U * arch->encoding.word_size);
            buffer_append_string(pen.out, ++shown % REGISTERS_PER_LINE == 0 ? "\n" : "");
        }
    }
    buffer_append_string(pen.out, shown % REGISTERS_PER_LINE == 0 ? "" : "\n");
}

static void write_thread(struct pen pen, const struct render *render,
                         const struct snapshot *snapshot, const struct thread *thread)
{
    buffer_append_char(pen.out, '\n');
    pen_begin(pen, thread->crashed ? STYLE_ALARM : STYLE_HEADING);
    buffer_append_string(pen.out, "Thread ");
    write_identity(pen, thread->tid, thread_name(thread));
    pen_end(pen);
    const char *state = thread->crashed ? "crashed" : thread->state;
    pen_name(pen, "  ", state);
    pen_name(pen, state ? " in " : "  in ", thread->syscall);
    pen_name(pen, state || thread->syscall ? ", " : "  ", thread->managed.state);
    if (thread->managed.holds) {
        pen_begin(pen, STYLE_WARNING);
        buffer_append_string(pen.out, "  holds ");
        write_lock_kind(pen, thread->managed.holds);
        pen_end(pen);
    }
    buffer_append_char(pen.out, '\n');
    if (thread_wait(thread)) {
        pen_begin(pen, STYLE_WARNING);
        buffer_append_string(pen.out, "  ");
        wait_phrase_write(pen, snapshot, thread_wait(thread), false);
        pen_end_line(pen);
    }
    if (thread->note) {
        pen_begin(pen, STYLE_DIM);
        pen_name(pen, "  note: ", thread->note);
        pen_end_line(pen);
    }
    if (render->options.registers && snapshot->arch) {
        write_registers(pen, snapshot->arch, &thread->registers);
    }
}

static void write_snapshot(struct render *render, const struct snapshot *snapshot)
{
    struct text_state *state = render->format_state;
    struct pen pen = {&render->out, render->options.color};
    buffer_append_string(pen.out, state->has_written ? "\n" : "");
    state->has_written = true;
    write_heading(pen, snapshot);
    write_summary(pen, render);
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        if (render_select(render, snapshot, thread)) {
            write_thread(pen, render, snapshot, thread);
            text_stack_write(&state->rows, render, snapshot->arch);
        }
    }
}

static void note_snapshot(struct render *render, const struct snapshot *snapshot)
{
    struct text_state *state = render->format_state;
    if (render->tally.snapshot_count == 1) {
        write_heading((struct pen){&state->first_heading, render->options.color}, snapshot);
    }
}

static void finish_capture(struct render *render)
{
    struct text_state *state = render->format_state;
    if (render->options.group) {
        state->scratch.count = 0;
        write_summary((struct pen){&state->scratch, render->options.color}, render);
        if (render->tally.snapshot_count == 1 || render->graph.deadlocks.count > 0) {
            interner_add(&state->deadlocks, buffer_bytes(&state->scratch));
        }
    } else if (render->graph.capture != 0) {
        write_summary((struct pen){&render->out, render->options.color}, render);
    }
}

static void write_members(struct pen pen, const struct render *render, const struct group *group)
{
    size_t count = group->threads.count;
    size_t listed = render->options.all ? count : min_u64(count, LISTED_MEMBERS);
    for (size_t index = 0; index < listed; index++) {
        const struct tally_thread *thread =
            &render->tally.threads.items[group->threads.items[index]];
        if (group->signature) {
            pen_name(pen, "  ", thread->input);
            buffer_append_string(pen.out, thread->input ? ": process " : "  process ");
            write_identity(pen, thread->pid, thread->command);
            buffer_append_string(pen.out, ", thread ");
        } else {
            buffer_append_string(pen.out, index == 0 ? "  " : ", ");
        }
        write_identity(pen, thread->tid, thread->name);
        buffer_append_string(pen.out, group->signature ? "\n" : thread->signal ? " (crashed)" : "");
    }
    if (listed < count) {
        buffer_printf(pen.out, "%s and %zu more\n", group->signature ? " " : "", count - listed);
    } else if (!group->signature) {
        buffer_append_char(pen.out, '\n');
    }
}

static void write_groups(struct render *render, const struct groups *groups, double total)
{
    struct text_state *state = render->format_state;
    struct pen pen = {&render->out, render->options.color};
    for (size_t index = 0; index < groups->count; index++) {
        const struct group *group = &groups->items[index];
        buffer_append_char(pen.out, '\n');
        pen_begin(pen, group->signature ? STYLE_ALARM : STYLE_HEADING);
        append_count(pen.out, group->count);
        if (group->signature) {
            buffer_printf(pen.out, " crash%s: %s", group->count == 1 ? "" : "es", group->signature);
        } else if (render->tally.snapshot_count == 1) {
            buffer_printf(pen.out, " thread%s", plural(group->count));
        } else {
            buffer_printf(pen.out, " time%s (%.1f%%) in %zu thread%s", plural(group->count),
                          100 * group->count / total, group->threads.count,
                          plural((double)group->threads.count));
        }
        pen_end(pen);
        buffer_append_string(pen.out, group->signature ? "\n" : "");
        write_members(pen, render, group);
        render_load_stack(render, group->stack);
        text_stack_write(&state->rows, render, NULL);
    }
}

static bool write_tally(struct render *render, struct error *error UNUSED)
{
    const struct text_state *state = render->format_state;
    const struct tally *tally = &render->tally;
    struct pen pen = {&render->out, render->options.color};
    struct groups stacks CLEANUP(groups_deinit);
    groups_init(&stacks, tally, &render->sites, GROUP_BY_STACK);
    double total = 0;
    for (size_t index = 0; index < stacks.count; index++) {
        total += stacks.items[index].count;
    }

    if (tally->snapshot_count == 1) {
        buffer_append(pen.out, state->first_heading.items, state->first_heading.count);
    } else {
        pen_begin(pen, STYLE_HEADING);
        buffer_printf(pen.out, "%" PRIu64 " snapshots", tally->snapshot_count);
        pen_end(pen);
        buffer_printf(pen.out, "  %.0f stack%s, %zu distinct\n", total, plural(total),
                      stacks.count);
    }
    for (size_t index = 0; index < state->deadlocks.strings.count; index++) {
        buffer_append_string(pen.out, interner_string(&state->deadlocks, index));
    }
    if (tally->snapshot_count != 1) {
        struct groups crashes CLEANUP(groups_deinit);
        groups_init(&crashes, tally, &render->sites, GROUP_BY_CRASH);
        write_groups(render, &crashes, total);
    }
    write_groups(render, &stacks, total);
    return true;
}

const struct format format_text = {
    .name = "text",
    .options = TAKES_SELECTION | TAKES_GROUP | TAKES_REGISTERS | TAKES_ALL,
    .state_size = sizeof(struct text_state),
    .release = release,
    .write_snapshot = write_snapshot,
    .note_snapshot = note_snapshot,
    .finish_capture = finish_capture,
    .explains_waits = true,
    .write_tally = write_tally,
};
