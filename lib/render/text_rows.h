/* Which lines a stack gets in the text format: what repeats or distracts is folded away. */
#pragma once

#include "render/render.h"

enum row_type { ROW_FRAME, ROW_MARK, ROW_REPEAT, ROW_RUNTIME, ROW_OMITTED };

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

/* Replaces the rows with those of `render->calls`. */
void text_rows_plan(struct text_rows *rows, const struct render *render);
void text_rows_deinit(struct text_rows *rows);
