/* C++, Rust and D names, as their programmers wrote them. */
#pragma once

#include "base/buffer.h"

/* Appends the demangled name, or the name itself if it is not mangled. */
void demangle_append(struct buffer *buffer, const char *name);

/* Leaves out what a compiler added, as in f.cold or f.isra.0, unless `source_name` has it too. */
size_t demangle_length_without_suffix(const char *name, const char *source_name);
