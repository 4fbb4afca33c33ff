/*
 * Where one build of CPython keeps what a walk reads, for 64-bit little-endian targets. 3.13 and
 * later publish nearly all of it at the start of _PyRuntime; 3.11 and 3.12 have a table each.
 * tests/programs/cpython/layout.c checks every member against CPython's own headers.
 */
#pragma once

#include "base/cursor.h"

enum { CPYTHON_OLDEST_MINOR = 11, CPYTHON_NEWEST_MINOR = 14, CPYTHON_FIRST_PUBLISHED_MINOR = 13 };

/* Covers _Py_DebugOffsets in every version. */
enum { CPYTHON_PUBLISHED_SIZE = 1024 };

/* The same in every version. */
enum {
    CPYTHON_WORD = 8,
    CPYTHON_CODE_UNIT = 2,
    CPYTHON_OWNED_BY_GENERATOR = 1,
    CPYTHON_FIRST_SHIM_OWNER = 3,
    CPYTHON_CFRAME_PREVIOUS_AFTER_CURRENT = 8,
    CPYTHON_BYTECODE_COPIES_ENTRIES = 8,
    CPYTHON_GIL_CONDITION_AFTER_LOCKED = 16,
    CPYTHON_KEYS_LOG2_SIZE = 8,
    CPYTHON_KEYS_LOG2_INDEX_BYTES = 9,
    CPYTHON_KEYS_KIND = 10,
    CPYTHON_KEYS_ENTRY_COUNT = 24,
    CPYTHON_KEYS_INDICES = 32,
    CPYTHON_KEYS_GENERAL = 0,
    CPYTHON_VALUES_VALID = 3,
    CPYTHON_TYPE_INLINE_VALUES = 1 << 2,
    CPYTHON_TYPE_MANAGED_DICT = 1 << 4,
    CPYTHON_TYPE_STRING = 1 << 28,
    CPYTHON_TYPE_DICT = 1 << 29,
};

/* Offsets in bytes, unless a comment says otherwise. Zero where a version lacks the member. */
struct cpython_layout {
    unsigned minor; /* the version */
    struct {
        uint64_t interpreters, gil;
    } runtime;
    struct {
        uint64_t next, threads, modules, gil_pointer;
    } interpreter;
    struct {
        uint64_t holder, locked;
    } gil;
    struct {
        uint64_t previous, next, interpreter, cframe, frame, ident, native_id;
    } thread;
    struct {
        uint64_t frame;
    } cframe;
    struct {
        uint64_t previous, code, instruction, owner, is_entry, bytecode_copy;
    } frame;
    struct {
        uint64_t file, name, lines, first_line, first_traceable, bytecode, bytecode_copies;
    } code;
    struct {
        uint64_t size, type;
        uint64_t dict_before, values_before; /* distances below the object */
    } object;
    struct {
        uint64_t basic_size, flags, shared_keys;
    } type;
    struct {
        uint64_t keys, values, first_value;
    } dict;
    struct {
        uint64_t size, data;
    } bytes;
    struct {
        uint64_t length, state, ascii_data, wide_data;
        uint64_t kind_shift; /* in bits */
    } string;
};

/* `minor` is a supported version. `runtime` is the start of _PyRuntime, for those that publish. */
bool cpython_layout_init(struct cpython_layout *layout, unsigned minor, struct bytes runtime);
