/* Lays out one stack as aligned text. */
#pragma once

#include "render/text_rows.h"

/* Writes `render->calls`. `rows` is working space, and `arch` may be NULL. */
void text_stack_write(struct text_rows *rows, struct render *render, const struct arch *arch);
