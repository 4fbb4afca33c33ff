/* Names from a target are arbitrary bytes. These make them safe to show. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#define ELLIPSIS "\xe2\x80\xa6"

bool text_is_utf8(struct bytes text);

/*
 * Appends `text` as valid UTF-8 that no terminal acts on: each byte of a control character, a
 * direction override or an invalid sequence becomes \xNN.
 */
void text_append_printable(struct buffer *buffer, struct bytes text);

/* A printable copy, or NULL for NULL and "". Leaves `scratch` as it was. */
const char *text_copy_printable(struct arena *arena, struct buffer *scratch, const char *text);
/* Appends one code point as UTF-8. */
void text_append_code_point(struct buffer *buffer, uint32_t code_point);
/* Appends UTF-16 text as UTF-8. A lone surrogate becomes U+FFFD. */
void text_append_utf16(struct buffer *buffer, struct bytes text, bool big_endian);

/* The columns that printable text takes on a terminal. */
size_t text_width(struct bytes text);
/* Append it, with an ellipsis for what is past `limit` columns. They return the columns taken. */
size_t text_append_start(struct buffer *buffer, struct bytes text, size_t limit);
size_t text_append_end(struct buffer *buffer, struct bytes text, size_t limit);

/* Either may be NULL. */
bool text_equal(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_base_name(const char *path);
/* Whether that is `stem`, followed by nothing but a version or a suffix: libruby-3.1.so. */
bool text_names_file(const char *path, const char *stem);
