/* With --group: crashes, merged by signature. */
#include "render/groups.h"
#include "render/text/report.h"
#include "render/text/stack.h"

enum { LISTED_CRASHES = 8, MESSAGE_WIDTH = 120 };

static void write_members(struct pen pen, const struct render *render, const struct group *group)
{
    size_t count = group->threads.count;
    size_t listed = render->options.all ? count : min_u64(count, LISTED_CRASHES);
    for (size_t index = 0; index < listed; index++) {
        const struct tally_thread *thread =
            &render->tally.threads.items[group->threads.items[index]];
        pen_name(pen, "  ", thread->input);
        buffer_append_string(pen.out, thread->input ? ": process " : "  process ");
        pen_identity(pen, thread->pid, thread->command);
        buffer_append_string(pen.out, ", thread ");
        pen_identity(pen, thread->tid, thread->name);
        pen_name(pen, ": ", thread->type);
        if (thread->message) {
            buffer_append_string(pen.out, ": ");
            text_append_start(pen.out, bytes_of_string(thread->message),
                              render->options.all ? SIZE_MAX : MESSAGE_WIDTH);
        }
        buffer_append_char(pen.out, '\n');
    }
    if (listed < count) {
        buffer_printf(pen.out, "  and %zu more\n", count - listed);
    }
}

void text_write_crash_groups(struct text_report *report, struct render *render)
{
    struct pen pen = {&render->out, render->options.color};
    struct groups crashes CLEANUP(groups_deinit);
    groups_init(&crashes, &render->tally, &render->sites, GROUP_BY_CRASH);
    for (size_t index = 0; index < crashes.count; index++) {
        const struct group *group = &crashes.items[index];
        buffer_append_char(pen.out, '\n');
        pen_begin(pen, STYLE_ALARM);
        append_count(pen.out, group->count);
        buffer_printf(pen.out, " crash%s: %s", group->count == 1 ? "" : "es", group->signature);
        pen_end_line(pen);
        write_members(pen, render, group);
        render_load_stack(render, group->stack);
        text_stack_write(&report->rows, render, (struct text_stack_options){0}, pen.out);
        render_spill(render);
    }
}
