/* From a pc to the code that holds it. */
#pragma once

#include "runtime/v8/v8.h"

enum v8_tier { V8_OTHER_CODE, V8_BASELINE, V8_MAGLEV, V8_TURBOFAN };

/* Code that V8 compiled into its heap. */
struct v8_code {
    uint64_t address; /* of the Code object */
    uint64_t start, size;
    enum v8_tier tier;
    bool is_regexp;
};

/* V8 may map its builtins a second time, near its heap's code. This gives the module's address. */
uint64_t v8_original_address(struct v8 *v8, uint64_t address);
/* Whether the address is in the builtins that are linked into V8's module. */
bool v8_is_builtin(struct v8 *v8, uint64_t address);
/* False for WebAssembly, and for builtins. */
bool v8_find_code(struct v8 *v8, uint64_t address, struct v8_code *code);
bool v8_read_code(const struct v8 *v8, uint64_t address, struct v8_code *code);

/* Of optimized code: an array. */
uint64_t v8_deoptimization_data(const struct v8 *v8, const struct v8_code *code);
/* Whether it was compiled from this SharedFunctionInfo. */
bool v8_code_is_of(const struct v8 *v8, const struct v8_code *code, uint64_t shared);

/* A call in optimized code. */
struct v8_safepoint {
    uint64_t return_offset;
    uint64_t deoptimization_index; /* plus one; zero if it has none */
};

/* Also finds the call whose return address was redirected, because its code is deoptimized. */
bool v8_find_safepoint(struct v8 *v8, const struct v8_code *code, uint64_t return_offset,
                       struct v8_safepoint *safepoint);
