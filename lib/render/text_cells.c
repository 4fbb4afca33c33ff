#include "render/text_cells.h"

#include "render/text_style.h"

/* Longer names lose their parameters. */
enum { PARAMETERS_WIDTH_LIMIT = 60 };

#define ELIDED_PARAMETERS "(" ELLIPSIS ")"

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

static struct text_cell make_cell(struct render *render, const struct site *site,
                                  void (*write)(struct pen, const struct site *, bool))
{
    struct buffer *text = &render->sites.scratch;
    text->count = 0;
    write((struct pen){text, render->options.color}, site, !render->options.all);
    return (struct text_cell){arena_bytes(&render->sites.arena, buffer_bytes(text)),
                              visible_width(text)};
}

const struct text_cells *text_cells_make(struct render *render, struct site *site)
{
    struct text_cells cells = {make_cell(render, site, write_name),
                               make_cell(render, site, write_origin),
                               make_cell(render, site, write_location)};
    site->rendered = arena_copy(&render->sites.arena, &cells, sizeof(cells));
    return site->rendered;
}
