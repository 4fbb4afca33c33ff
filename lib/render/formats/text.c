/* For people: what went wrong first, then the threads that matter, with equal stacks merged. */
#include "render/text/report.h"

static void release(void *report)
{
    text_report_deinit(report);
}

static void take_snapshot(struct render *render, const struct snapshot *snapshot)
{
    struct text_report *report = render->format_state;
    report->spans_captures |=
        render->options.group || (snapshot_is_sample(snapshot) && !render->options.all);
    text_report_add(report, render, snapshot);
}

static void write_report(struct render *render)
{
    struct text_report *report = render->format_state;
    text_report_write(report, render);
    text_report_clear(report);
}

static void finish_capture(struct render *render)
{
    struct text_report *report = render->format_state;
    text_report_finish_capture(report, render);
    if (!report->spans_captures) {
        write_report(render);
        if (render_trim_sites(render)) {
            text_report_forget_stacks(report);
        }
    }
}

static bool write_rest(struct render *render, struct error *error UNUSED)
{
    const struct text_report *report = render->format_state;
    if (report->snapshot_count > 0) {
        write_report(render);
    }
    return true;
}

const struct format format_text = {
    .name = "text",
    .options = TAKES_SELECTION | TAKES_GROUP | TAKES_REGISTERS | TAKES_ALL,
    .state_size = sizeof(struct text_report),
    .release = release,
    .write_snapshot = take_snapshot,
    .finish_capture = finish_capture,
    .explains_waits = true,
    .keeps_sites = true,
    .groups_itself = true,
    .write_tally = write_rest,
    .write_end = write_rest,
};
