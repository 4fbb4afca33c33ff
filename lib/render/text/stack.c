#include "render/text/stack.h"

#include "render/cause.h"
#include "render/cfa_rule.h"
#include "render/text/cells.h"
#include "render/text/names.h"

enum { FOLD_WIDTH = 100, FUNCTION_WIDTH = 60, LEAST_LOCATION_WIDTH = 12 };

struct stack_layout {
    struct render *render;
    const struct text_rows *rows;
    struct pen pen;
    const struct arch *arch;
    size_t number_width, name_width, origin_width;
    size_t interrupted; /* the call that took a crash's signal, if a handler ran; or SIZE_MAX */
};

static size_t digit_count(size_t number)
{
    size_t digits = 1;
    for (; number >= 10; number /= 10) {
        digits++;
    }
    return digits;
}

static void measure_columns(struct stack_layout *layout)
{
    for (size_t index = 0; index < layout->rows->count; index++) {
        const struct text_row *row = &layout->rows->items[index];
        if (row->type == ROW_FRAME) {
            const struct text_cells *cells = text_cells_of(layout->render, row->first);
            layout->number_width = max_u64(digit_count(row->number), 2);
            if (cells->name.width <= text_name_limit(layout->render)) {
                layout->name_width = max_u64(layout->name_width, cells->name.width);
            }
            if (cells->origin.width <= text_origin_limit(layout->render)) {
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
static void begin_note(struct stack_layout *layout, size_t extra, const char *style)
{
    pad(layout->pen.out, strlen("  #  ") + layout->number_width + extra);
    pen_begin(layout->pen, style);
}

static void write_values(struct stack_layout *layout, const struct call *call)
{
    static const char *const roles[] = {
        [VALUE_ARGUMENT] = "argument", [VALUE_LOCAL] = "local", [VALUE_SLOT] = "slot"};
    size_t count = 0;
    const struct managed_value *values = call_values(call, &count);
    for (size_t index = 0; index < count; index++) {
        const struct managed_value *value = &values[index];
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

static void write_frame_registers(struct stack_layout *layout, const struct frame *frame)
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

static void write_locks(struct stack_layout *layout, const struct managed_frame *frame)
{
    for (size_t index = 0; index < frame->lock_count; index++) {
        begin_note(layout, 4, STYLE_WARNING);
        buffer_append_string(layout->pen.out, "holds monitor");
        pen_name(layout->pen, " ", frame->locks[index].type);
        /* An address would keep apart the threads that each hold an object of their own. */
        if (layout->render->options.all) {
            buffer_printf(layout->pen.out, " at 0x%" PRIx64, frame->locks[index].address);
        }
        pen_end_line(layout->pen);
    }
}

/* The location takes what is left of the terminal's line. */
static void write_location(struct stack_layout *layout, const struct text_cells *cells,
                           size_t column)
{
    size_t width = layout->render->options.width;
    size_t room = width ? max_u64(width - min_u64(column, width), LEAST_LOCATION_WIDTH) : SIZE_MAX;
    pen_begin(layout->pen, cells->location_style);
    text_append_end(layout->pen.out, cells->location.text, room);
    pen_end(layout->pen);
}

static void write_columns(struct stack_layout *layout, const struct text_row *row)
{
    struct buffer *out = layout->pen.out;
    const struct text_cells *cells = text_cells_of(layout->render, row->first);
    buffer_append_string(out, cells->owner == OWNER_APPLICATION ? "* #" : "  #");
    buffer_append_decimal(out, row->number);
    pad(out, layout->number_width - digit_count(row->number) + 2);
    buffer_append(out, cells->name.text.data, cells->name.text.size);
    size_t column = cells->name.width;
    if (cells->origin.width > 0) {
        size_t start = max_u64(layout->name_width, column) + 2;
        pad(out, start - column);
        buffer_append(out, cells->origin.text.data, cells->origin.text.size);
        column = start + cells->origin.width;
    }
    if (cells->location.width > 0) {
        size_t start = max_u64(layout->name_width + layout->origin_width + 2, column) + 2;
        pad(out, start - column);
        write_location(layout, cells, strlen("  #  ") + layout->number_width + start);
    }
    buffer_append_char(out, '\n');
}

static bool was_scanned(const struct call *call)
{
    return call->physical && call->is_physical && text_equal(call->physical->via, "scan");
}

static void write_frame(struct stack_layout *layout, const struct text_row *row)
{
    struct buffer *out = layout->pen.out;
    const struct call *call = &layout->render->calls.items[row->first];
    write_columns(layout, row);
    const struct frame *frame = call->physical;
    /* A guess must not pass for a fact, whatever the options. */
    if (was_scanned(call) || row->first == layout->interrupted) {
        out->count--;
        pen_begin(layout->pen, was_scanned(call) ? STYLE_WARNING : STYLE_ALARM);
        buffer_append_string(out,
                             was_scanned(call) ? "  [found by scanning]" : "  <- crashed here");
        pen_end_line(layout->pen);
    }
    if (frame && call->is_physical && layout->render->options.registers) {
        write_frame_registers(layout, frame);
    }
    if (call->native && call->native->source && call_has_details(layout->render, row->first)) {
        begin_note(layout, 4, STYLE_DIM);
        buffer_printf(out, "%" PRIu32 " |",
                      render_site(layout->render, row->first)->content.source.line);
        pen_end(layout->pen);
        pen_name(layout->pen, " ", call->native->source);
        buffer_append_char(out, '\n');
    }
    if (call_has_details(layout->render, row->first)) {
        write_values(layout, call);
    }
    if (call->managed) {
        write_locks(layout, call->managed);
    }
}

static void write_mark(struct stack_layout *layout, const struct site *site)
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

void text_stack_append_function(struct buffer *out, const struct site *site)
{
    const char *function = site->content.source.function;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    buffer_append_string(&name, function ? function : site->label);
    names_shorten_function(&name, 0);
    const char *text = buffer_string(&name);
    if (text_ends_with(text, ")") && strrchr(text, '(')) {
        name.count = (size_t)(strrchr(text, '(') - text);
    }
    text_append_end(out, buffer_bytes(&name), FUNCTION_WIDTH);
}

/* Names the folded functions that a reader may know, such as a built-in that calls back. */
static void write_folded_names(struct stack_layout *layout, const struct text_row *row,
                               size_t start)
{
    struct buffer *out = layout->pen.out;
    size_t width = layout->render->options.width;
    width = (width ? min_u64(width, FOLD_WIDTH) : FOLD_WIDTH) - strlen(", ...");
    size_t used =
        strlen("  #  ") + layout->number_width + text_width(buffer_bytes_from(out, start));
    const char *separator = ": ";
    for (size_t call = row->first; call < row->first + row->count; call++) {
        const struct site *site = render_site(layout->render, call);
        const char *name = site->content.source.function;
        if (!name || name[0] == '_' || (site->content.flags & SITE_INLINED)) {
            continue;
        }
        size_t before = out->count;
        buffer_append_string(out, separator);
        text_stack_append_function(out, site);
        used += text_width(buffer_bytes_from(out, before));
        if (used > width) {
            out->count = before;
            buffer_append_string(out, *separator == ',' ? ", ..." : "");
            break;
        }
        separator = ", ";
    }
}

static void write_platform_fold(struct stack_layout *layout, const struct text_row *row)
{
    struct buffer *out = layout->pen.out;
    const char *module = render_site(layout->render, row->first)->content.source.module;
    size_t start = out->count;
    buffer_printf(out, "... %zu frames ", row->count);
    if (row->type == ROW_RUNTIME) {
        buffer_printf(out, "in %s", module ? text_base_name(module) : "the runtime");
    } else if (row->type == ROW_PARKING) {
        buffer_append_string(out, "of waiting");
    } else if (render_site(layout->render, row->first)->content.flags & SITE_MANAGED) {
        buffer_append_string(out, "in the runtime");
    } else {
        buffer_append_string(out, "of start-up");
        return;
    }
    write_folded_names(layout, row, start);
}

static void write_fold(struct stack_layout *layout, const struct text_row *row)
{
    struct buffer *out = layout->pen.out;
    bool is_platform = row->type != ROW_OMITTED && row->type != ROW_REPEAT;
    begin_note(layout, 0, is_platform ? STYLE_DIM : STYLE_WARNING);
    if (is_platform) {
        write_platform_fold(layout, row);
    } else if (row->type == ROW_OMITTED) {
        buffer_printf(out, "... %zu frames not shown: --all shows them", row->count);
    } else if (row->period == 1) {
        buffer_printf(out, "... #%zu repeats %zu more times", row->number - 1, row->count);
    } else {
        buffer_printf(out, "... #%zu to #%zu repeat %zu more times", row->number - row->period,
                      row->number - 1, row->count / row->period);
    }
}

bool text_stack_has_details(struct render *render, struct text_stack_options options)
{
    const char *checked_via = NULL; /* most frames share the string with the one before */
    for (size_t index = 0; index < render->calls.count; index++) {
        const struct call *call = &render->calls.items[index];
        if ((call->native || call->managed) && call_has_details(render, index)) {
            return true;
        }
        if (call->physical && call->is_physical && call->physical->via != checked_via) {
            if (was_scanned(call)) {
                return true;
            }
            checked_via = call->physical->via;
        }
    }
    /* Equal lines may differ in address and in tier, and one may be marked as the crash's. */
    return render->options.registers || render->options.all || options.thread->crashed;
}

void text_stack_write_creator(struct render *render, struct pen pen)
{
    if (render->calls.count == 0 || (render_site(render, 0)->content.flags & SITE_MARK)) {
        return;
    }
    const struct text_cells *cells = text_cells_of(render, 0);
    pen_begin(pen, STYLE_DIM);
    buffer_append_string(pen.out, "  created by ");
    text_stack_append_function(pen.out, render_site(render, 0));
    buffer_append_string(pen.out, cells->location.width > 0 ? " at " : "");
    text_append_end(pen.out, cells->location.text,
                    render->options.width ? render->options.width / 3 : SIZE_MAX);
    pen_end_line(pen);
}

void text_stack_write(struct text_rows *rows, struct render *render,
                      struct text_stack_options options, struct buffer *out)
{
    struct stack_layout layout = {.render = render,
                                  .rows = rows,
                                  .pen = {out, render->options.color},
                                  .arch = options.snapshot ? options.snapshot->arch : NULL,
                                  .number_width = 2};
    size_t call = options.thread && options.thread->crashed
                      ? cause_find_call(&options.snapshot->cause, &render->calls)
                      : 0;
    bool is_under_handler = call > 0 && call < render->calls.count;
    layout.interrupted = is_under_handler ? call : SIZE_MAX;
    text_rows_plan(rows, render, options.is_waiting);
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
    }
}
