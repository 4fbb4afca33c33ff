/* The colours of a flame graph: a family for each kind of frame, and a shade for each name. */
#pragma once

#include "render/flame/tree.h"

struct color_family {
    const char *name;
    uint32_t from, to; /* 0xRRGGBB */
};

/* The families in use, for the legend. Zero is a valid empty palette. */
struct palette {
    VECTOR(struct color_family) families;
    size_t managed_count;
};

uint32_t palette_color(struct palette *palette, const struct flame_label *label);
uint32_t palette_family_color(const struct color_family *family);
/* Inlined frames are paler. */
uint32_t palette_inlined(uint32_t color);
/* The colour is strongest from -1 down, for what shrank, and from 1 up. */
uint32_t palette_change(double change);
/* What the legend calls a label's kind. NULL for a thread and for the root. */
const char *palette_family_name(const struct flame_label *label);
void palette_deinit(struct palette *palette);
