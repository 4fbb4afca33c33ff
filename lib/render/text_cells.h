/* The three columns of a frame's line in the text format, worked out once for each site. */
#pragma once

#include "render/render.h"

enum { ORIGIN_WIDTH_LIMIT = 24 };

struct text_cell {
    struct bytes text; /* with its colours */
    size_t width;
};

struct text_cells {
    struct text_cell name, origin, location;
};

const struct text_cells *text_cells_make(struct render *render, struct site *site);

static inline const struct text_cells *text_cells_of(struct render *render, size_t call)
{
    struct site *site = render_site(render, call);
    return site->rendered ? site->rendered : text_cells_make(render, site);
}
