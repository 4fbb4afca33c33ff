/* A profile's stacks merged into the boxes of a flame graph. */
#pragma once

#include "render/render.h"

enum { FLAME_DEPTH_LIMIT = 1000 };

/* What boxes are merged by: one function, whatever its line, its tier or the process. */
struct flame_label {
    const char *text;
    const struct site_content *site; /* NULL for a thread and for the root */
};

struct flame_box {
    uint32_t label, depth;
    double start, count;
    double self, inlined; /* the part of `count` that ends here, and that was inlined */
    double baseline;
};

struct flame_tree {
    VECTOR(struct flame_label) labels;
    VECTOR(struct flame_box) boxes; /* the root first; each is followed by those on top of it */
    uint32_t depth;                 /* the greatest */
    double vanished;                /* the baseline's samples in calls that no longer occur */
    double undrawn;                 /* the samples that have frames which are left out */
    uint32_t *site_labels;          /* twice the label, plus one if the site is inlined */
    bool is_cut;                    /* at FLAME_DEPTH_LIMIT */
    struct arena arena;
};

/* Leaves out the boxes that are too narrow to see, even zoomed in. */
void flame_tree_init(struct flame_tree *tree, const struct render *render);
void flame_tree_deinit(struct flame_tree *tree);
