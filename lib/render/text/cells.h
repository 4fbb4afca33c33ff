/* The three columns of a frame's line in the text format, worked out once for each site. */
#pragma once

#include "render/render.h"

struct text_cell {
    struct bytes text;
    size_t width;
};

/* Whose code a frame is. */
enum frame_owner { OWNER_APPLICATION, OWNER_LIBRARY, OWNER_PLATFORM };

struct text_cells {
    struct text_cell name, origin; /* with their colours */
    struct text_cell location;     /* without, since it is cut to what the line has left */
    const char *location_style;
    enum frame_owner owner;
};

/* A longer name, which only --all shows, pushes its own line aside and not the whole column. */
size_t text_name_limit(const struct render *render);
size_t text_origin_limit(const struct render *render);

const struct text_cells *text_cells_make(struct render *render, struct site *site);

static inline const struct text_cells *text_cells_of(struct render *render, size_t call)
{
    struct site *site = render_site(render, call);
    return site->rendered ? site->rendered : text_cells_make(render, site);
}
