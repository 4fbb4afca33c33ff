#include "render/text_stack.h"

#include "render/cfa_rule.h"
#include "render/text_cells.h"
#include "render/text_style.h"

enum {
    NAME_WIDTH_LIMIT = 80, /* longer names push their line aside, not the whole column */
    RUNTIME_SUMMARY_WIDTH = 60,
};

struct layout {
    struct render *render;
    const struct text_rows *rows;
    struct pen pen;
    const struct arch *arch;
    size_t number_width, name_width, origin_width;
};

static size_t digit_count(size_t number)
{
    size_t digits = 1;
    for (; number >= 10; number /= 10) {
        digits++;
    }
    return digits;
}

static void measure_columns(struct layout *layout)
{
    for (size_t index = 0; index < layout->rows->count; index++) {
        const struct text_row *row = &layout->rows->items[index];
        if (row->type == ROW_FRAME) {
            const struct text_cells *cells = text_cells_of(layout->render, row->first);
            layout->number_width = max_u64(digit_count(row->number), 2);
            if (cells->name.width <= NAME_WIDTH_LIMIT) {
                layout->name_width = max_u64(layout->name_width, cells->name.width);
            }
            if (cells->origin.width <= ORIGIN_WIDTH_LIMIT) {
                layout->origin_width = max_u64(layout->origin_width, cells->origin.width);
            }
        }
    }
}

static void pad(struct buffer *out, size_t count)
{
    VECTOR_RESERVE(out, count);
    memset(out->items + out->count, ' ', count);
    out->count += count;
}

/* Starts a line that belongs under the frames' names. */
static void begin_note(struct layout *layout, size_t extra, const char *style)
{
    pad(layout->pen.out, strlen("  #  ") + layout->number_width + extra);
    pen_begin(layout->pen, style);
}

static void write_values(struct layout *layout, const struct managed_frame *frame)
{
    static const char *const roles[] = {
        [VALUE_ARGUMENT] = "argument", [VALUE_LOCAL] = "local", [VALUE_SLOT] = "slot"};
    for (size_t index = 0; index < frame->value_count; index++) {
        const struct managed_value *value = &frame->values[index];
        begin_note(layout, 4, STYLE_DIM);
        buffer_append_string(layout->pen.out,
                             value->role < COUNT_OF(roles) ? roles[value->role] : "value");
        pen_end(layout->pen);
        pen_name(layout->pen, " ", value->name);
        pen_name(layout->pen, ": ", value->type);
        pen_name(layout->pen, " = ", value->value);
        buffer_append_char(layout->pen.out, '\n');
    }
}

static void write_frame_registers(struct layout *layout, const struct frame *frame)
{
    struct buffer *out = layout->pen.out;
    begin_note(layout, 4, STYLE_DIM);
    buffer_printf(out, "pc 0x%" PRIx64 "  sp 0x%" PRIx64, frame->pc, frame->sp);
    if (frame->fp) {
        buffer_printf(out, "  fp 0x%" PRIx64, frame->fp);
    }
    size_t start = out->count;
    buffer_append_string(out, "  cfa ");
    out->count = append_cfa_rule(out, layout->arch, frame) ? out->count : start;
    pen_name(layout->pen, "  via ", frame->via);
    pen_end_line(layout->pen);
}

static void write_frame(struct layout *layout, const struct text_row *row)
{
    struct buffer *out = layout->pen.out;
    const struct call *call = &layout->render->calls.items[row->first];
    const struct text_cells *cells = text_cells_of(layout->render, row->first);
    buffer_append_string(out, "  #");
    buffer_append_decimal(out, row->number);
    pad(out, layout->number_width - digit_count(row->number) + 2);
    buffer_append(out, cells->name.text.data, cells->name.text.size);
    size_t column = cells->name.width;
    const struct text_cell *later[] = {&cells->origin, &cells->location};
    size_t starts[] = {layout->name_width + 2, layout->name_width + layout->origin_width + 4};
    for (size_t index = 0; index < COUNT_OF(later); index++) {
        if (later[index]->width > 0) {
            size_t start = max_u64(starts[index], column + 2);
            pad(out, start - column);
            buffer_append(out, later[index]->text.data, later[index]->text.size);
            column = start + later[index]->width;
        }
    }
    buffer_append_char(out, '\n');

    const struct frame *frame = call->physical;
    /* A guess must not pass for a fact, whatever the options. */
    if (frame && call->is_physical && frame->via && strcmp(frame->via, "scan") == 0) {
        out->count--;
        pen_begin(layout->pen, STYLE_WARNING);
        buffer_append_string(out, "  [found by scanning]");
        pen_end_line(layout->pen);
    }
    if (frame && call->is_physical && layout->render->options.registers) {
        write_frame_registers(layout, frame);
    }
    if (call_has_values(call)) {
        write_values(layout, call->managed);
    }
}

static void write_mark(struct layout *layout, const struct site *site)
{
    const char *end = site->content.source.function;
    begin_note(layout, 0, STYLE_WARNING);
    if (site->content.flags & SITE_GAP) {
        buffer_append_string(layout->pen.out, "... frames may be missing here");
    } else {
        buffer_printf(layout->pen.out, "stack cut short (%s)", end ? end : "?");
        pen_name(layout->pen, ": ", end ? stack_end_explanation(end) : NULL);
    }
}

/* Names the folded functions that a reader may know, such as a built-in that calls back. */
static void write_runtime_summary(struct layout *layout, const struct text_row *row)
{
    struct buffer *out = layout->pen.out;
    const char *module = render_site(layout->render, row->first)->content.source.module;
    buffer_printf(out, "... %zu frames in %s", row->count,
                  module ? text_base_name(module) : "the runtime");
    size_t start = out->count;
    for (size_t call = row->first; call < row->first + row->count; call++) {
        const struct site_content *content = &render_site(layout->render, call)->content;
        const char *name = content->source.function;
        if (!name || name[0] == '_' || (content->flags & SITE_INLINED)) {
            continue;
        }
        if (out->count - start > RUNTIME_SUMMARY_WIDTH) {
            buffer_append_string(out, ", ...");
            break;
        }
        buffer_append_string(out, out->count == start ? ": " : ", ");
        buffer_append(out, name, strcspn(name, "("));
    }
}

static void write_fold(struct layout *layout, const struct text_row *row)
{
    struct buffer *out = layout->pen.out;
    begin_note(layout, 0, row->type == ROW_RUNTIME ? STYLE_DIM : STYLE_WARNING);
    if (row->type == ROW_RUNTIME) {
        write_runtime_summary(layout, row);
    } else if (row->type == ROW_OMITTED) {
        buffer_printf(out, "... %zu frames not shown: --all shows them", row->count);
    } else if (row->period == 1) {
        buffer_printf(out, "... #%zu repeats %zu more times", row->number - 1, row->count);
    } else {
        buffer_printf(out, "... #%zu to #%zu repeat %zu more times", row->number - row->period,
                      row->number - 1, row->count / row->period);
    }
}

void text_stack_write(struct text_rows *rows, struct render *render, const struct arch *arch)
{
    struct layout layout = {
        .render = render, .rows = rows, .pen = {&render->out, render->options.color}, .arch = arch};
    text_rows_plan(rows, render);
    measure_columns(&layout);
    for (size_t index = 0; index < rows->count; index++) {
        const struct text_row *row = &rows->items[index];
        if (row->type == ROW_FRAME) {
            write_frame(&layout, row);
        } else if (row->type == ROW_MARK) {
            write_mark(&layout, render_site(render, row->first));
            pen_end_line(layout.pen);
        } else {
            write_fold(&layout, row);
            pen_end_line(layout.pen);
        }
        render_spill(render);
    }
}
