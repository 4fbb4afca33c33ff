#include "render/text/cells.h"

#include "render/application.h"
#include "render/text/names.h"
#include "render/text_style.h"

enum {
    NAME_WIDTH_LIMIT = 88,
    ORIGIN_WIDTH_LIMIT = 24,
    LEAST_NAME_WIDTH = 24,
    /* Longer names lose their parameters, and then their template arguments. */
    WHOLE_NAME_LIMIT = 60,
};

static const struct {
    enum site_flag flag;
    const char *style, *text;
} tags[] = {
    {SITE_INLINED, STYLE_DIM, " [inlined]"},
    {SITE_TAIL_CALL, STYLE_DIM, " [tail call]"},
    {SITE_APPROXIMATE, STYLE_WARNING, " [approximate]"},
    {SITE_SIGNAL, STYLE_WARNING, " [signal handler called]"},
    {SITE_BAD_PC, STYLE_ALARM, " [bad pc]"},
    {SITE_BAD_FRAME_POINTER, STYLE_ALARM, " [bad frame pointer]"},
};

size_t text_name_limit(const struct render *render)
{
    size_t width = render->options.width;
    return width ? min_u64(max_u64(width / 2, LEAST_NAME_WIDTH), NAME_WIDTH_LIMIT)
                 : NAME_WIDTH_LIMIT;
}

size_t text_origin_limit(const struct render *render)
{
    return render->options.width ? min_u64(render->options.width / 5, ORIGIN_WIDTH_LIMIT)
                                 : ORIGIN_WIDTH_LIMIT;
}

static size_t write_tags(struct pen pen, const struct site *site)
{
    size_t width = 0;
    if (site->content.source.wrapper) {
        size_t start = pen.out->count;
        buffer_printf(pen.out, " [%s]", site->content.source.wrapper);
        width = text_width(buffer_bytes_from(pen.out, start));
    }
    for (size_t index = 0; index < COUNT_OF(tags); index++) {
        if (site->content.flags & tags[index].flag) {
            pen_begin(pen, tags[index].style);
            buffer_append_string(pen.out, tags[index].text);
            pen_end(pen);
            width += strlen(tags[index].text);
        }
    }
    return width;
}

static const char *name_style(const struct site *site, enum frame_owner owner)
{
    if (owner == OWNER_APPLICATION) {
        return site->content.flags & SITE_MANAGED ? STYLE_MANAGED : STYLE_PROGRAM;
    }
    return owner == OWNER_PLATFORM ? STYLE_DIM : STYLE_PLAIN;
}

static size_t write_name(struct pen pen, const struct render *render, const struct site *site,
                         enum frame_owner owner)
{
    const struct managed_site *source = &site->content.source;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    size_t tag_width = write_tags((struct pen){&name, false}, site);
    name.count = 0;
    buffer_append_string(&name, source->function ? source->function : site->label);
    buffer_append_string(&name, source->signature ? source->signature : "");
    size_t limit = SIZE_MAX;
    if (!render->options.all) {
        limit = text_name_limit(render);
        limit = max_u64(limit - min_u64(tag_width, limit), LEAST_NAME_WIDTH);
        names_shorten_function(&name, min_u64(limit, WHOLE_NAME_LIMIT));
    }
    pen_begin(pen, name_style(site, owner));
    size_t width = text_append_end(pen.out, buffer_bytes(&name), limit);
    pen_end(pen);
    return width + write_tags(pen, site);
}

static size_t write_origin(struct pen pen, const struct render *render, const struct site *site)
{
    const struct managed_site *source = &site->content.source;
    CLEANUP(buffer_deinit) struct buffer origin = {0};
    if (strcmp(source->kind, KIND_NATIVE) != 0) {
        buffer_append_string(&origin, source->kind);
        pen_name((struct pen){&origin, false}, " ", source->tier);
    } else if (source->module && source->function) {
        buffer_append_string(&origin, text_base_name(source->module));
    }
    pen_begin(pen, STYLE_DIM);
    size_t width = text_append_start(pen.out, buffer_bytes(&origin),
                                     render->options.all ? SIZE_MAX : text_origin_limit(render));
    pen_end(pen);
    return width;
}

/* The line; failing that, the finest position that is known. */
static void write_location(struct buffer *out, const struct site *site, bool shortens)
{
    const struct managed_site *source = &site->content.source;
    if (source->file && (source->line || !shortens || !names_is_object_file(source->file))) {
        buffer_append_string(out, source->file);
        /* A script's name may be a URL. */
        if (shortens && !strstr(source->file, "://")) {
            names_normalize_path(out);
        }
    } else if (source->module &&
               ((site->content.flags & SITE_MANAGED) || strcmp(source->kind, KIND_KERNEL) == 0)) {
        buffer_append_string(out, text_base_name(source->module));
    }
    const char *space = out->count > 0 ? " " : "";
    if (source->line) {
        buffer_append_string(out, *space ? ":" : "line ");
        buffer_append_decimal(out, source->line);
    } else if (source->bytecode_offset != OFFSET_UNKNOWN) {
        buffer_printf(out, "%sbytecode 0x%" PRIx32, space, (uint32_t)source->bytecode_offset);
    } else if (source->native_offset != OFFSET_UNKNOWN) {
        buffer_printf(out, "%snative +0x%" PRIx32, space, (uint32_t)source->native_offset);
    } else if (site->content.address && (source->module ? source->function != NULL
                                                        : strcmp(source->kind, KIND_NATIVE) != 0)) {
        buffer_printf(out, "%s%s0x%" PRIx64, space, source->module ? "+" : "",
                      site->content.address);
    }
}

static struct text_cell keep_cell(struct sites *sites, size_t width)
{
    struct text_cell cell = {arena_bytes(&sites->arena, buffer_bytes(&sites->scratch)), width};
    sites->scratch.count = 0;
    return cell;
}

const struct text_cells *text_cells_make(struct render *render, struct site *site)
{
    struct sites *sites = &render->sites;
    struct pen pen = {&sites->scratch, render->options.color};
    struct text_cells *cells = ARENA_NEW(&sites->arena, struct text_cells, 1);
    cells->owner = site_is_platform(&site->content)      ? OWNER_PLATFORM
                   : site_is_application(&site->content) ? OWNER_APPLICATION
                                                         : OWNER_LIBRARY;
    pen.out->count = 0;
    cells->name = keep_cell(sites, write_name(pen, render, site, cells->owner));
    cells->origin = keep_cell(sites, write_origin(pen, render, site));
    write_location(pen.out, site, !render->options.all);
    cells->location = keep_cell(sites, text_width(buffer_bytes(pen.out)));
    cells->location_style =
        site->content.source.line && cells->owner != OWNER_PLATFORM ? STYLE_LOCATION : STYLE_DIM;
    site->rendered = cells;
    return cells;
}
