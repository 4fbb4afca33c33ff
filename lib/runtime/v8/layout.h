/* Where one build of V8 keeps things. Offsets are from an object's untagged address. */
#pragma once

#include "runtime/layout.h"
#include "target/target.h"

/* V8's major version times 100, plus its minor. */
enum {
    V8_OF_NODE_18 = 1002,
    V8_OF_NODE_20 = 1103,
    V8_OF_NODE_22 = 1204,
    V8_OF_NODE_24 = 1306,
    V8_OF_NODE_26 = 1406,
};

struct v8_layout {
    unsigned version;
    uint64_t tagged_size;
    struct {
        uint64_t first_non_string, first_function, last_function;
        uint64_t shared, shared_wrapper, script, scope_info, debug_info, interpreter_data;
        uint64_t bytecode, byte_array, trusted_byte_array, code, instruction_stream;
        uint64_t map, wasm_module_object;
    } type;
    struct {
        uint64_t instance_type, size_in_words;
    } map;
    struct {
        uint64_t length, items;
    } array;
    struct {
        uint64_t length, characters, first, second, parent, offset, actual, external_data;
    } string;
    struct {
        uint64_t shared;
    } function;
    struct {
        uint64_t data, name, script, in_wrapper;
    } shared;
    struct {
        uint64_t flags, local_count_index, first_local_index;
    } scope;
    struct {
        uint64_t source, name, line_offset, column_offset, id;
    } script;
    struct {
        uint64_t script, interpreter_bytecode;
    } debug;
    struct {
        uint64_t positions, data;
    } bytecode;
    struct {
        uint64_t stream_header, stream_code;
        uint64_t flags, size, start, deoptimization, positions;
        uint64_t kind_mask, baseline_kind;
        uint64_t safepoint_count, safepoint_header;
    } code;
    struct {
        uint64_t inlined_count, literals, shared, inlinings, first_entry;
    } deoptimization;
    struct {
        uint64_t wasm, builtin_exit, entry, construct_entry;
    } frame_type;
    struct {
        uint64_t function, caller_top, caller_fp, caller_pc;
    } deoptimizer;
    struct {
        uint64_t instance_object, module_object, managed, script, foreign_address, shared_pointer;
        uint64_t bytes, code_tree, new_code;
    } wasm;
    struct {
        uint64_t start, size, index;
        uint64_t tables, traps_size, relocations_size, positions_size, inlinings_size;
    } wasm_code;
};

/* Fails for a version that is not known, or a build that compresses pointers. */
bool v8_layout_read(struct v8_layout *layout, struct target *target, const struct module *module,
                    struct error *error);
