/* The lines of one stack, `render->calls`, in the text format. */
#pragma once

#include "render/text/rows.h"
#include "render/text_style.h"

struct text_stack_options {
    /* Both NULL for a counted stack, which has no frames behind it. */
    const struct snapshot *snapshot;
    const struct thread *thread;
    bool is_waiting; /* so its innermost frames are only the means of going to sleep */
};

/* `rows` is working space. */
void text_stack_write(struct text_rows *rows, struct render *render,
                      struct text_stack_options options, struct buffer *out);
/* Whether the lines show more than functions and lines, such as values or registers. */
bool text_stack_has_details(struct render *render, struct text_stack_options options);
/* For the call that started a task: one line. */
void text_stack_write_creator(struct render *render, struct pen pen);
/* A function's name with no parameters, and in few columns. */
void text_stack_append_function(struct buffer *out, const struct site *site);
