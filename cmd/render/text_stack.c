#include "text_stack.h"

#include "cfa_rule.h"
#include "text_style.h"

enum {
    NAME_WIDTH_LIMIT = 80,       /* longer names push their line aside, not the whole column */
    PARAMETERS_WIDTH_LIMIT = 60, /* longer names lose their parameters */
    ORIGIN_WIDTH_LIMIT = 24,
    PERIOD_LIMIT = 64, /* the longest cycle of calls that counts as recursion */
    LEAST_REPEATS = 2,
    LEAST_REPEATED_FRAMES = 4,
    LEAST_RUNTIME_FRAMES = 2,
    RUNTIME_SUMMARY_WIDTH = 60,
    INNERMOST_ROWS = 192, /* what is kept of a stack that folding leaves too long to read */
    OUTERMOST_ROWS = 64,
};

#define ELIDED_PARAMETERS "(" ELLIPSIS ")"

enum row_type { ROW_FRAME, ROW_MARK, ROW_REPEAT, ROW_RUNTIME, ROW_OMITTED };

struct text_row {
    enum row_type type;
    size_t first, count; /* the calls that it stands for */
    size_t number;       /* of the first, as shown: marks have none */
    size_t period;
};

struct cell {
    struct bytes text; /* with its colours */
    size_t width;
};

struct cells {
    struct cell name, origin, location;
};

struct layout {
    struct render *render;
    struct text_stack *stack;
    struct pen pen;
    const struct arch *arch;
    size_t number_width, name_width, origin_width;
};

void text_stack_deinit(struct text_stack *stack)
{
    VECTOR_DEINIT(&stack->rows);
    VECTOR_DEINIT(&stack->places);
    buffer_deinit(&stack->scratch);
}

static struct site *site_of(const struct render *render, size_t call)
{
    return sites_at(&render->sites, render->calls.items[call].site);
}

static bool has_values(const struct call *call)
{
    return call->managed && call->managed->value_count > 0;
}

/* In characters, leaving out colours. */
static size_t visible_width(const struct buffer *text)
{
    size_t width = 0;
    bool in_escape = false;
    for (size_t index = 0; index < text->count; index++) {
        uint8_t byte = (uint8_t)text->items[index];
        in_escape |= byte == '\033';
        width += !in_escape && (byte & 0xc0) != 0x80;
        in_escape &= byte != 'm';
    }
    return width;
}

/* Replaces what is in the last parentheses of `text`, from `start` on, if that makes it shorter. */
static void elide_parameters(struct buffer *text, size_t start)
{
    size_t close = text->count;
    while (close > start && text->items[close - 1] != ')') {
        close--;
    }
    size_t open = close;
    for (size_t depth = 0; open > start;) {
        open--;
        depth += text->items[open] == ')';
        depth -= text->items[open] == '(';
        if (depth == 0) {
            break;
        }
    }
    /* "(anonymous namespace)::run" has none. */
    bool is_qualifier = close < text->count && text->items[close] == ':';
    if (close - open > strlen(ELIDED_PARAMETERS) && text->items[open] == '(' && !is_qualifier) {
        memcpy(text->items + open, ELIDED_PARAMETERS, sizeof(ELIDED_PARAMETERS) - 1);
        memmove(text->items + open + strlen(ELIDED_PARAMETERS), text->items + close,
                text->count - close);
        text->count -= close - open - strlen(ELIDED_PARAMETERS);
    }
}

static void write_name(struct pen pen, const struct site *site, bool shortens)
{
    static const struct {
        enum site_flag flag;
        const char *style, *text;
    } tags[] = {
        {SITE_INLINED, STYLE_DIM, " [inlined]"},
        {SITE_APPROXIMATE, STYLE_WARNING, " [approximate]"},
        {SITE_SIGNAL, STYLE_WARNING, " [signal handler called]"},
        {SITE_BAD_PC, STYLE_ALARM, " [bad pc]"},
        {SITE_BAD_FRAME_POINTER, STYLE_ALARM, " [bad frame pointer]"},
    };
    const struct managed_site *source = &site->content.source;
    unsigned flags = site->content.flags;
    bool is_dim = (flags & SITE_RUNTIME) || strcmp(source->kind, KIND_STUB) == 0;
    pen_begin(pen, flags & SITE_MANAGED   ? STYLE_MANAGED
                   : is_dim               ? STYLE_DIM
                   : flags & SITE_PROGRAM ? STYLE_PROGRAM
                                          : STYLE_PLAIN);
    size_t start = pen.out->count;
    buffer_append_string(pen.out, source->function ? source->function : site->label);
    pen_name(pen, "", source->signature);
    /* The line tells overloads apart. */
    if (shortens && source->line && pen.out->count - start > PARAMETERS_WIDTH_LIMIT) {
        elide_parameters(pen.out, start);
    }
    pen_end(pen);
    if (source->wrapper) {
        buffer_printf(pen.out, " [%s]", source->wrapper);
    }
    for (size_t index = 0; index < COUNT_OF(tags); index++) {
        if (flags & tags[index].flag) {
            pen_begin(pen, tags[index].style);
            buffer_append_string(pen.out, tags[index].text);
            pen_end(pen);
        }
    }
}

static void write_origin(struct pen pen, const struct site *site, bool shortens)
{
    const struct managed_site *source = &site->content.source;
    pen_begin(pen, STYLE_DIM);
    if (strcmp(source->kind, KIND_NATIVE) != 0) {
        buffer_append_string(pen.out, source->kind);
        pen_name(pen, " ", source->tier);
    } else if (source->module && source->function) {
        append_shortened(pen.out, text_base_name(source->module),
                         shortens ? ORIGIN_WIDTH_LIMIT : SIZE_MAX);
    }
    pen_end(pen);
}

/* The line; failing that, the finest position that is known. */
static void write_location(struct pen pen, const struct site *site, bool shortens UNUSED)
{
    const struct managed_site *source = &site->content.source;
    pen_begin(pen,
              source->line && !(site->content.flags & SITE_RUNTIME) ? STYLE_LOCATION : STYLE_DIM);
    size_t start = pen.out->count;
    if (source->file) {
        buffer_append_string(pen.out, source->file);
    } else if (source->module && (site->content.flags & SITE_MANAGED)) {
        buffer_append_string(pen.out, text_base_name(source->module));
    }
    const char *space = pen.out->count > start ? " " : "";
    if (source->line) {
        buffer_printf(pen.out, "%s%" PRIu32, *space ? ":" : "line ", source->line);
    } else if (source->bytecode_offset != OFFSET_UNKNOWN) {
        buffer_printf(pen.out, "%sbytecode 0x%" PRIx32, space, (uint32_t)source->bytecode_offset);
    } else if (source->native_offset != OFFSET_UNKNOWN) {
        buffer_printf(pen.out, "%snative +0x%" PRIx32, space, (uint32_t)source->native_offset);
    } else if (site->content.address && (source->module ? source->function != NULL
                                                        : strcmp(source->kind, KIND_NATIVE) != 0)) {
        buffer_printf(pen.out, "%s%s0x%" PRIx64, space, source->module ? "+" : "",
                      site->content.address);
    }
    pen_end(pen);
}

static struct cell make_cell(struct layout *layout, const struct site *site,
                             void (*write)(struct pen, const struct site *, bool))
{
    struct buffer *text = &layout->stack->scratch;
    text->count = 0;
    write((struct pen){text, layout->pen.color}, site, !layout->render->options.all);
    return (struct cell){arena_bytes(&layout->render->sites.arena, buffer_bytes(text)),
                         visible_width(text)};
}

static const struct cells *cells_of(struct layout *layout, size_t call)
{
    struct site *site = site_of(layout->render, call);
    if (!site->rendered) {
        struct cells cells = {make_cell(layout, site, write_name),
                              make_cell(layout, site, write_origin),
                              make_cell(layout, site, write_location)};
        site->rendered = arena_copy(&layout->render->sites.arena, &cells, sizeof(cells));
    }
    return site->rendered;
}

/* The whole repeats, from `first` on, of the calls just before it. */
static struct text_row find_repeats(const uint32_t *places, size_t count, size_t first,
                                    size_t floor)
{
    struct text_row best = {.type = ROW_REPEAT, .first = first};
    size_t limit = min_u64(min_u64(PERIOD_LIMIT, first - floor), (count - first) / LEAST_REPEATS);
    for (size_t period = 1; period <= limit; period++) {
        if (places[first] != places[first - period]) {
            continue;
        }
        size_t end = first;
        while (end < count && places[end] == places[end - period]) {
            end++;
        }
        size_t repeats = (end - first) / period;
        if (repeats >= LEAST_REPEATS && repeats * period >= LEAST_REPEATED_FRAMES) {
            best.count = repeats * period;
            best.period = period;
            break;
        }
    }
    return best;
}

static bool is_plain_runtime_frame(const struct render *render, size_t call)
{
    return (site_of(render, call)->content.flags & ~(unsigned)(SITE_INLINED | SITE_PROGRAM)) ==
           SITE_RUNTIME;
}

static struct text_row find_runtime_frames(const struct render *render, size_t first)
{
    size_t end = first;
    while (end < render->calls.count && is_plain_runtime_frame(render, end)) {
        end++;
    }
    size_t count = end - first >= LEAST_RUNTIME_FRAMES ? end - first : 0;
    return (struct text_row){.type = ROW_RUNTIME, .first = first, .count = count};
}

static void list_places(struct text_stack *stack, const struct render *render)
{
    VECTOR_RESERVE(&stack->places, render->calls.count);
    for (size_t call = 0; call < render->calls.count; call++) {
        const struct site *site = site_of(render, call);
        /* All of an interpreter's methods have the same few addresses, so that is no recursion. */
        bool is_unnamed = (site->content.flags & SITE_MANAGED) && !site->content.source.function;
        bool is_unique = is_unnamed || has_values(&render->calls.items[call]) ||
                         (site->content.flags & SITE_MARK);
        stack->places.items[call] = is_unique ? UINT32_MAX - (uint32_t)call : site->place;
    }
}

static void plan_rows(struct text_stack *stack, const struct render *render, bool folds)
{
    list_places(stack, render);
    stack->rows.count = 0;
    size_t number = 0;
    size_t floor = 0; /* a cycle is shown once, so it cannot reach back into another's repeats */
    /* The runtime's frames inside the innermost managed one say what the thread is doing. */
    bool is_under_managed = false;
    for (size_t call = 0; call < render->calls.count;) {
        unsigned flags = site_of(render, call)->content.flags;
        struct text_row row = {0};
        if (folds) {
            row = find_repeats(stack->places.items, render->calls.count, call, floor);
            floor = row.count > 0 ? call + row.count : floor;
        }
        if (folds && row.count == 0 && is_under_managed) {
            row = find_runtime_frames(render, call);
        }
        if (row.count == 0) {
            row = (struct text_row){
                .type = flags & SITE_MARK ? ROW_MARK : ROW_FRAME, .first = call, .count = 1};
        }
        is_under_managed |= (flags & SITE_MANAGED) != 0;
        row.number = number;
        number += row.type == ROW_MARK ? 0 : row.count;
        call += row.count;
        VECTOR_PUSH(&stack->rows, row);
    }
}

static void omit_middle(struct text_stack *stack)
{
    struct text_row *rows = stack->rows.items;
    if (stack->rows.count <= 2 * (INNERMOST_ROWS + OUTERMOST_ROWS)) {
        return;
    }
    size_t tail = stack->rows.count - OUTERMOST_ROWS;
    while (rows[tail].type == ROW_REPEAT) {
        tail++;
        if (tail == stack->rows.count) {
            return;
        }
    }
    size_t kept = INNERMOST_ROWS;
    while (kept + 1 < tail && rows[kept].type == ROW_MARK) {
        kept++;
    }
    rows[kept].type = ROW_OMITTED;
    rows[kept].count = rows[tail].number - rows[kept].number;
    kept++;
    for (size_t index = kept; index < stack->rows.count; index++) {
        if (index >= tail || rows[index].type == ROW_MARK) {
            rows[kept++] = rows[index];
        }
    }
    stack->rows.count = kept;
}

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
    for (size_t index = 0; index < layout->stack->rows.count; index++) {
        const struct text_row *row = &layout->stack->rows.items[index];
        if (row->type == ROW_FRAME) {
            const struct cells *cells = cells_of(layout, row->first);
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
    const struct cells *cells = cells_of(layout, row->first);
    buffer_append_string(out, "  #");
    buffer_append_decimal(out, row->number);
    pad(out, layout->number_width - digit_count(row->number) + 2);
    buffer_append(out, cells->name.text.data, cells->name.text.size);
    size_t column = cells->name.width;
    const struct cell *later[] = {&cells->origin, &cells->location};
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
    if (has_values(call)) {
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
    const char *module = site_of(layout->render, row->first)->content.source.module;
    buffer_printf(out, "... %zu frames in %s", row->count,
                  module ? text_base_name(module) : "the runtime");
    size_t start = out->count;
    for (size_t call = row->first; call < row->first + row->count; call++) {
        const struct site_content *content = &site_of(layout->render, call)->content;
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

void text_stack_write(struct text_stack *stack, struct render *render, const struct arch *arch)
{
    struct layout layout = {.render = render,
                            .stack = stack,
                            .pen = {&render->out, render->options.color},
                            .arch = arch};
    bool folds = !render->options.all && !render->options.registers;
    plan_rows(stack, render, folds);
    if (!render->options.all) {
        omit_middle(stack);
    }
    measure_columns(&layout);
    for (size_t index = 0; index < stack->rows.count; index++) {
        const struct text_row *row = &stack->rows.items[index];
        if (row->type == ROW_FRAME) {
            write_frame(&layout, row);
        } else if (row->type == ROW_MARK) {
            write_mark(&layout, site_of(render, row->first));
            pen_end_line(layout.pen);
        } else {
            write_fold(&layout, row);
            pen_end_line(layout.pen);
        }
        render_spill(render);
    }
}
