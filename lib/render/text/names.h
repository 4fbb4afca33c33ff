/* Shorter forms of function names and paths. Each edits printable text in place. */
#pragma once

#include "base/buffer.h"

/* Empties the parameter list, and then the template arguments, until the name has `limit` bytes. */
void names_shorten_function(struct buffer *name, size_t limit);
/* Resolves "." and "..", as far as the text alone allows. */
void names_normalize_path(struct buffer *path);
/* Whether a symbol table's name for a file is that of an object file, not of a source. */
bool names_is_object_file(const char *path);
