/*
 * From an offset in a script to its line and column. V8 rarely has them, so btsnap counts lines in
 * the source, and keeps only the answer.
 */
#pragma once

#include "runtime/v8/v8.h"

/* Both count from 1, and are zero when unknown. */
struct v8_line {
    uint32_t line, column;
};

struct v8_line v8_line_of(struct v8 *v8, uint64_t script, int32_t position);
/* At capture, after the pause: counts the lines of sources that were too long for it. */
void v8_finish_lines(struct v8 *v8);
void v8_lines_deinit(struct v8 *v8);
