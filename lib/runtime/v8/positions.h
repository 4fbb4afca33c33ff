/* From a place in code to the calls that are active there, each with its offset in its script. */
#pragma once

#include "runtime/v8/code.h"

enum { V8_INLINING_LIMIT = 64, V8_NO_POSITION = -1 };

struct v8_position {
    int32_t offset;   /* or V8_NO_POSITION */
    int32_t inlining; /* negative in the code's own function */
};

struct v8_position v8_position_of(uint64_t packed);
/* In a table of positions: the last one at or before `offset`. */
struct v8_position v8_position_at(struct v8 *v8, struct extent table, int64_t offset);

struct v8_call {
    uint64_t shared;
    int32_t position;        /* in UTF-16 units from the start of the script; or V8_NO_POSITION */
    int32_t bytecode_offset; /* or OFFSET_UNKNOWN */
};

struct v8_calls {
    struct v8_call items[V8_INLINING_LIMIT]; /* innermost first */
    size_t count;
    bool is_partial; /* the code has inlined calls, and it is not known whether any is active */
};

/* A negative offset is the function's entry. */
struct v8_call v8_call_in_bytecode(struct v8 *v8, uint64_t shared, uint64_t bytecode,
                                   int32_t offset);
/* `offset` is that of a return address, unless the frame was interrupted. */
void v8_calls_in_optimized_code(struct v8 *v8, const struct v8_code *code, uint64_t shared,
                                uint64_t offset, bool interrupted, struct v8_calls *calls);

/* In baseline.c. */
uint64_t v8_baseline_prologue_size(const struct v8 *v8, const struct v8_code *code);
/* The bytecode whose instructions end at or after `offset`; or OFFSET_UNKNOWN, as in the prologue.
 */
int32_t v8_baseline_bytecode_offset(struct v8 *v8, const struct v8_code *code, uint64_t offset);
/* With operands that are `scale` bytes wide; zero for an opcode that this version lacks. */
unsigned v8_bytecode_size(unsigned version, unsigned opcode, unsigned scale);

/*
 * In translations.c: from what the deoptimizer would rebuild at a safepoint. False, with `calls`
 * unchanged, unless that shows more than `known_count` calls.
 */
bool v8_calls_by_translation(struct v8 *v8, const struct v8_code *code, uint64_t index,
                             size_t known_count, struct v8_calls *calls);
/* A SharedFunctionInfo among the literals of deoptimization data. */
uint64_t v8_literal_function(const struct v8 *v8, uint64_t data, uint64_t index);
