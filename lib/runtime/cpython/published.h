/* _Py_DebugOffsets: the table of offsets that starts _PyRuntime from 3.13 on. */
#pragma once

#include "runtime/layout.h"

struct cpython_published {
    unsigned minor;
    bool free_threaded;
    struct bytes words; /* empty for a version that publishes none */
};

/* False if `runtime` does not start with the table of that version. */
bool cpython_published_init(struct cpython_published *published, unsigned minor,
                            struct bytes runtime);
/* Its names are those of the struct's members: "thread_state.next". */
struct layout_source cpython_published_source(const struct cpython_published *published);
