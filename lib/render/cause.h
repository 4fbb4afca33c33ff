/* The cause of a crash, for people and for scripts. */
#pragma once

#include "render/json_writer.h"
#include "render/render.h"
#include "render/text_style.h"

static inline bool cause_is_frame(const struct cause *cause, const struct frame *frame)
{
    return cause->sp != 0 && frame->sp == cause->sp && frame->pc == cause->pc;
}

/* The index of the innermost call in the frame that took the signal, or `calls->count`. */
size_t cause_find_call(const struct cause *cause, const struct calls *calls);

/* One or two whole lines, or nothing if the process did not crash. */
void cause_write_text(struct pen pen, const struct snapshot *snapshot);
/* The member "cause", if there is one. Changes `render->calls`. */
void cause_write_json(struct render *render, struct json_writer *json,
                      const struct snapshot *snapshot);
