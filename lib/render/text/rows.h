/* Which lines a stack gets in the text format: what repeats or distracts is folded away. */
#pragma once

#include "render/render.h"

enum row_type {
    ROW_FRAME,
    ROW_MARK,
    ROW_REPEAT,
    ROW_RUNTIME,
    ROW_PARKING,
    ROW_STARTING,
    ROW_OMITTED
};

struct text_row {
    enum row_type type;
    size_t first, count; /* the calls that it stands for */
    size_t number;       /* of the first, as shown: marks have none */
    size_t period;
};

/* Zero is a valid empty value. */
struct text_rows {
    struct text_row *items;
    size_t count, capacity;
    VECTOR(uint32_t) places; /* working space */
};

/* Whether lines follow the frame's own. */
bool call_has_details(struct render *render, size_t index);

/* Replaces the rows with those of `render->calls`. */
void text_rows_plan(struct text_rows *rows, struct render *render, bool is_waiting);
void text_rows_deinit(struct text_rows *rows);
