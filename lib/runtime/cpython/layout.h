/*
 * Where one build of CPython keeps what its reader needs, for 64-bit little-endian targets. 3.13
 * and later publish most of it at the start of _PyRuntime; the rest is built in.
 * tests/programs/cpython/layout.c checks it against the headers of every version.
 */
#pragma once

#include "runtime/layout.h"

enum { CPYTHON_OLDEST_MINOR = 8, CPYTHON_NEWEST_MINOR = 15, CPYTHON_FIRST_PUBLISHED_MINOR = 13 };

/* What _Py_DebugOffsets starts with, and a size that covers it in every version. */
#define CPYTHON_COOKIE "xdebugpy"
enum { CPYTHON_PUBLISHED_SIZE = 1024 };

/* The same in every version that has them. */
enum {
    CPYTHON_WORD = 8,
    CPYTHON_CODE_UNIT = 2,
    /* Include/internal/pycore_frame.h and pycore_stackref.h */
    CPYTHON_OWNED_BY_GENERATOR = 1,
    CPYTHON_FIRST_SHIM_OWNER = 3,
    CPYTHON_REFERENCE_TAG_BITS = 3,
    /* Include/cpython/code.h and Include/internal/pycore_code.h */
    CPYTHON_BYTECODE_COPIES_ENTRIES = 8,
    CPYTHON_CODE_VARARGS = 4,
    CPYTHON_CODE_VARKEYWORDS = 8,
    CPYTHON_VARIABLE_IN_CELL = 0x40 | 0x80,
    /* Include/internal/pycore_dict.h */
    CPYTHON_KEYS_GENERAL = 0,
    CPYTHON_VALUES_VALID = 3,
    /* Include/object.h */
    CPYTHON_TYPE_INLINE_VALUES = 1 << 2,
    CPYTHON_TYPE_MANAGED_DICT = 1 << 4,
    CPYTHON_TYPE_ON_HEAP = 1 << 9,
    CPYTHON_TYPE_INT = 1 << 24,
    CPYTHON_TYPE_LIST = 1 << 25,
    CPYTHON_TYPE_TUPLE = 1 << 26,
    CPYTHON_TYPE_STRING = 1 << 28,
    CPYTHON_TYPE_DICT = 1 << 29,
    /* Include/cpython/longintrepr.h */
    CPYTHON_DIGIT_BITS = 30,
    /* Include/structmember.h */
    CPYTHON_MEMBER_SIZE = 40,
    CPYTHON_MEMBER_OFFSET = 16,
};

/* Offsets in bytes, unless a comment says otherwise. LAYOUT_ABSENT where a version lacks one. */
struct cpython_layout {
    unsigned minor; /* the version */
    struct {
        uint64_t interpreters, gil, main_thread;
    } runtime;
    struct {
        uint64_t next, threads, modules, gil_pointer;
    } interpreter;
    struct {
        uint64_t holder, locked, condition;
    } gil;
    struct {
        uint64_t previous, next, interpreter, cframe, frame, ident, native_id;
    } thread;
    struct {
        uint64_t frame, previous;
    } cframe;
    /* A PyFrameObject up to 3.10, a _PyInterpreterFrame since. */
    struct {
        uint64_t previous, code, instruction, owner, is_entry, bytecode_copy, generator, variables;
        uint64_t stack_pointer, stack_count; /* a version has one of the two */
    } frame;
    struct {
        uint64_t file, name, lines, first_line, first_traceable, bytecode, bytecode_copies;
        uint64_t argument_count, keyword_count, flags, stack_size;
        uint64_t variable_names, variable_kinds, cell_names, free_names;
    } code;
    struct {
        uint64_t size, type;
        uint64_t dict_before, values_before; /* distances below the object */
    } object;
    struct {
        uint64_t size, name, basic_size, flags, members, base, dict_offset, shared_keys;
    } type;
    struct {
        uint64_t used, keys, values, first_value;
    } dict;
    struct {
        uint64_t size, log2_size, log2_index_bytes, kind, entry_count, indices;
    } keys;
    struct {
        uint64_t size, data;
    } bytes;
    struct {
        uint64_t length, state, ascii_data, wide_data;
        uint64_t kind_shift; /* in bits */
    } string;
    struct {
        uint64_t count, tuple_items, list_items;
    } sequence;
    struct {
        uint64_t used, mask, table;
    } set;
    struct {
        uint64_t size, digits, real;
    } number;
    /* What the objects that wrap one other object point to. */
    struct {
        uint64_t module_dict, cell, weak_reference, builtin_self, method_self, generator;
    } inner;
    struct {
        uint64_t name, code, closure;
    } function;
    struct {
        uint64_t state, frame;
        uint64_t created, awaiting, running; /* values of the state, as a byte */
    } generator;
    struct {
        uint64_t lock, owner;
        uint64_t parked_address; /* a distance below the semaphore that a thread is parked on */
    } rlock;
    struct {
        uint64_t first_callback, state, awaited, coroutine, name, node;
    } task;
};

/* `minor` is a supported version. `runtime` is the start of _PyRuntime, for those that publish. */
bool cpython_layout_init(struct cpython_layout *layout, unsigned minor, struct bytes runtime);

/* Up to 3.10 frames are objects, and each has a call of the interpreter's C function to itself. */
static inline bool cpython_has_frame_objects(const struct cpython_layout *layout)
{
    return !layout_has(layout->frame.owner);
}
