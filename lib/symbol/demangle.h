/* C++, Rust and D names, as their programmers wrote them. */
#pragma once

#include "base/buffer.h"

/* Appends the demangled name, or the name itself if it is not mangled. */
void demangle_append(struct buffer *buffer, const char *name);
