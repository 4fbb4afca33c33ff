/* A record is a msgpack array of two: a type name and a body. */
#pragma once

#include "base/error.h"
#include "snapshot/snapshot.h"

#include <msgpack.h>

enum {
    STREAM_VERSION = 1,
    RECORD_SIZE_LIMIT = 256 * MIB,
    RECORD_VALUE_LIMIT = 32 * 1024 * 1024,
    RECORD_NESTING_LIMIT = 16,
    STREAM_FILL_LIMIT = 64 * KIB, /* one range of zeros, or of unmapped memory */
    STREAM_THREAD_LIMIT = 1024 * 1024,
};

enum record_type {
    RECORD_UNKNOWN,
    RECORD_HEADER,
    RECORD_MODULES,
    RECORD_CODE,
    RECORD_THREADS,
    RECORD_REGISTERS,
    RECORD_WALKED,
    RECORD_KERNEL,
    RECORD_WAITS,
    RECORD_ARGUMENTS,
    RECORD_MEMORY,
    RECORD_FACTS,
    RECORD_COMPANIONS,
    RECORD_TASK_STACKS,
    RECORD_TASKS,
    RECORD_CAUSE,
    RECORD_INPUT,
    RECORD_DROPPED,
    RECORD_UNWOUND,
    RECORD_STACK,
    RECORD_MANAGED,
    RECORD_SYMBOLS,
    RECORD_END,
    RECORD_TYPE_COUNT,
};

struct record {
    enum record_type type;
    struct bytes bytes;
};

const char *record_type_name(enum record_type type);
/* An unknown record counts as captured, so that it keeps its place. */
enum stage record_type_stage(enum record_type type);

/* Finds where a record ends, across reads, before msgpack-c is allowed to believe its lengths. */
struct record_scan {
    uint64_t size, values;
    unsigned depth;
    uint32_t remaining[RECORD_NESTING_LIMIT];
    const char *problem;
};

enum record_scan_status { RECORD_WHOLE, RECORD_PARTIAL, RECORD_INVALID };

/* `available` starts at the record. Zero `scan` for each new record. */
enum record_scan_status record_scan(struct record_scan *scan, struct bytes available);
/* For a whole record. */
struct record record_identify(struct bytes bytes);
/* Unpacks a whole record, type name and all, into `zone`. */
bool record_unpack(struct record record, msgpack_zone *zone, msgpack_object *object);
