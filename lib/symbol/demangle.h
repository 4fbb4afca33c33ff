/* C++, Rust, D, Ada and Fortran names, as their programmers wrote them. */
#pragma once

#include "base/buffer.h"

/* Most mangled names show their language. Those of these two can look like C's. */
enum mangling { MANGLING_EVIDENT, MANGLING_ADA, MANGLING_FORTRAN };

/* Appends the demangled name, or the name itself if it is not mangled. */
void demangle_append(struct buffer *buffer, const char *name, enum mangling mangling);

/* Leaves out what a compiler added, as in f.cold or f.isra.0, unless `source_name` has it too. */
size_t demangle_length_without_suffix(const char *name, const char *source_name);
