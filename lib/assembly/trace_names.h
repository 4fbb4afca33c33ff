/* Types and methods, spelt as .NET's own stack traces spell them. */
#pragma once

#include "assembly/metadata.h"

struct trace_name {
    const char *function;  /* "Sample.Outer`1.Inner.Visit[U,V]" */
    const char *signature; /* "(Int32& count, List`1 rest)" */
};

/* Of a row of TypeDef. NULL if it cannot be read. */
const char *trace_type_name(const struct metadata *metadata, uint32_t row, struct arena *arena);
/*
 * Of a row of MethodDef; both are NULL if it cannot be read. The body of an async method or an
 * iterator is named after the method in the source.
 */
struct trace_name trace_method_name(const struct metadata *metadata, uint32_t row,
                                    struct arena *arena);
