/* Lays out one stack as aligned text, with what repeats or distracts folded away. */
#pragma once

#include "render.h"

/* Working space. Zero is a valid empty value. */
struct text_stack {
    VECTOR(struct text_row) rows;
    VECTOR(uint32_t) places;
    struct buffer scratch;
};

/* Writes `render->calls`. `arch` may be NULL. */
void text_stack_write(struct text_stack *stack, struct render *render, const struct arch *arch);
void text_stack_deinit(struct text_stack *stack);
