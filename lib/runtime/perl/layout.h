/* Where each release of Perl keeps what the reader needs, in a 64-bit build with threads. */
#pragma once

#include "runtime/layout.h"

struct perl_layout {
    struct {
        uint64_t op, statement, stack, jump;
    } interpreter;
    struct {
        uint64_t contexts, previous, top, capacity, type;
    } stack;
    struct {
        uint64_t size, type, statement, return_op, sub, old_depth;
    } context;
    struct {
        uint64_t next, sibling, former_type, bits, flags, first, line, file;
    } op;
    struct {
        uint64_t statement, scope;
    } op_type;
    struct {
        uint64_t body, flags;
    } value;
    struct {
        uint64_t package, root, glob, flags, depth;
    } sub;
    struct {
        uint64_t name, package;
    } glob;
    struct {
        uint64_t name, name_count;
    } package;
    struct {
        uint64_t length, bytes;
    } key;
};

/* `version` is 36 for 5.36. False for one that is not known. */
bool perl_layout_init(struct perl_layout *layout, unsigned version);
