/* Where each release of CRuby keeps what the reader needs, on x86-64 Linux. */
#pragma once

#include "runtime/layout.h"

enum { RUBY_WORD = 8 };

struct ruby_layout {
    unsigned version; /* 100 times the major number, plus the minor one */
    uint64_t nil, last_operator, singleton_flag;
    struct {
        uint64_t ractors, main_ractor, main_thread, shapes;
    } vm;
    struct {
        uint64_t threads, running, waiting, main_thread;
    } ractor;
    struct {
        uint64_t ractor, vm, context, native, name, mutex;
    } thread;
    struct {
        uint64_t pthread, tid; /* in 3.1, members of the thread itself */
    } native;
    struct {
        uint64_t stack, stack_size, frame, tag, fiber, thread;
    } context;
    struct {
        uint64_t size, pc, iseq, environment;
    } frame;
    struct {
        uint64_t body, type, size, code, path, label, parent, lines, line_count, line_ranks;
    } iseq;
    struct {
        uint64_t owner, definition, name;
    } method;
    struct {
        uint64_t path, attached, extension, variable_table, variables;
    } class;
    struct {
        uint64_t size, name, next_index, parent;
    } shape;
    struct {
        uint64_t bound, entries;
    } table;
    struct {
        uint64_t type, data;
    } typed_data;
    struct {
        uint64_t thread;
    } mutex;
};

/* False for a version that is not known. `patch` is the third number, below 100. */
bool ruby_layout_init(struct ruby_layout *layout, unsigned version, unsigned patch);
