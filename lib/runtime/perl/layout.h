/* Where each release of Perl keeps what the reader needs, in a 64-bit build. */
#pragma once

#include "runtime/layout.h"

struct perl_layout {
    /* A build without threads has these in global variables, and the rest in the same places. */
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
        uint64_t sub, format, eval, defer;
    } context_type;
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
        uint64_t package, root, glob, flags, depth, lexical_flag;
    } sub;
    struct {
        uint64_t name, package;
    } glob;
    struct {
        uint64_t buckets, last_bucket, extra, name, name_count;
    } package;
    struct {
        uint64_t length, bytes;
    } key;
    bool has_parents; /* the last of an op's children points back to it */
};

#define PERL_VERSIONS "5.20, 5.22, 5.26, and 5.30 to 5.44"

/* `version` is 36 for 5.36. False for one that is not known. */
bool perl_layout_init(struct perl_layout *layout, unsigned version);
