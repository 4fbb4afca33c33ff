/* The colours of the text format. */
#pragma once

#include "base/text.h"

#define STYLE_PLAIN ""
#define STYLE_HEADING "\033[1m"
#define STYLE_DIM "\033[2m"
#define STYLE_ALARM "\033[1;31m"
#define STYLE_WARNING "\033[33m"
#define STYLE_MANAGED "\033[1;32m"
#define STYLE_PROGRAM "\033[1m"
#define STYLE_LOCATION "\033[36m"
#define STYLE_RESET "\033[0m"

/* Where text goes, and whether in colour. */
struct pen {
    struct buffer *out;
    bool color;
};

static inline void pen_begin(struct pen pen, const char *style)
{
    if (pen.color) {
        buffer_append_string(pen.out, style);
    }
}

static inline void pen_end(struct pen pen)
{
    pen_begin(pen, STYLE_RESET);
}

static inline void pen_end_line(struct pen pen)
{
    pen_end(pen);
    buffer_append_char(pen.out, '\n');
}

/* Writes a name from the target after `prefix`; or nothing, if there is no name. */
static inline void pen_name(struct pen pen, const char *prefix, const char *name)
{
    if (name) {
        buffer_append_string(pen.out, prefix);
        text_append_printable(pen.out, bytes_of_string(name));
    }
}

/* ` "name"`, or nothing. */
static inline void pen_quoted(struct pen pen, const char *name)
{
    if (name && *name) {
        pen_name(pen, " \"", name);
        buffer_append_char(pen.out, '"');
    }
}

/* Such a task has no number, and text shows its id in hexadecimal. */
static inline bool id_is_address(int64_t id)
{
    return id > UINT32_MAX * INT64_C(256);
}

static inline void pen_identity(struct pen pen, int64_t id, const char *name)
{
    if (id_is_address(id)) {
        buffer_printf(pen.out, "0x%" PRIx64, id);
    } else {
        buffer_append_signed(pen.out, id);
    }
    pen_quoted(pen, name);
}

static inline const char *plural(double count)
{
    return count == 1 ? "" : "s";
}
