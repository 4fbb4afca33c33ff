/* Finds the modules that hold an interpreter, and tells which version each one is. */
#pragma once

#include "runtime/cpython/layout.h"
#include "runtime/interpreter.h"

struct cpython_build {
    const struct module *module;
    struct cpython_layout layout;
    uint64_t runtime; /* _PyRuntime */
    /* PyCode_Type, and the copy that an executable holds if it refers to a library's; or zero. */
    uint64_t code_types[2];
    /* Up to 3.10. */
    struct interpreter_loop loop;
    uint64_t frame_type;
};

const struct module *cpython_next_module(struct target *target, const struct module *previous);
/* False, with the reason, for an interpreter that cannot be read. */
bool cpython_build_read(struct cpython_build *build, struct target *target,
                        const struct module *module, struct error *error);
