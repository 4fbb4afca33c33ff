#include "stream/record.h"

static const struct {
    const char *name;
    enum stage stage;
} record_types[RECORD_TYPE_COUNT] = {
    [RECORD_UNKNOWN] = {"", STAGE_CAPTURE},
    [RECORD_HEADER] = {"btsnap", STAGE_CAPTURE},
    [RECORD_MODULES] = {"modules", STAGE_CAPTURE},
    [RECORD_CODE] = {"code", STAGE_CAPTURE},
    [RECORD_THREADS] = {"threads", STAGE_CAPTURE},
    [RECORD_REGISTERS] = {"registers", STAGE_CAPTURE},
    [RECORD_WALKED] = {"walked", STAGE_CAPTURE},
    [RECORD_KERNEL] = {"kernel", STAGE_CAPTURE},
    [RECORD_WAITS] = {"waits", STAGE_CAPTURE},
    [RECORD_ARGUMENTS] = {"arguments", STAGE_CAPTURE},
    [RECORD_MEMORY] = {"memory", STAGE_CAPTURE},
    [RECORD_FACTS] = {"facts", STAGE_CAPTURE},
    [RECORD_COMPANIONS] = {"companions", STAGE_CAPTURE},
    [RECORD_CAUSE] = {"cause", STAGE_CAPTURE},
    [RECORD_INPUT] = {"input", STAGE_CAPTURE},
    [RECORD_TASK_STACKS] = {"task_stacks", STAGE_CAPTURE},
    [RECORD_TASKS] = {"tasks", STAGE_CAPTURE},
    [RECORD_DROPPED] = {"dropped", STAGE_CAPTURE},
    [RECORD_UNWOUND] = {"unwound", STAGE_UNWIND},
    [RECORD_STACK] = {"stack", STAGE_UNWIND},
    [RECORD_MANAGED] = {"managed", STAGE_RUNTIME},
    [RECORD_SYMBOLS] = {"symbols", STAGE_SYMBOLS},
    [RECORD_END] = {"end", STAGE_CAPTURE},
};

const char *record_type_name(enum record_type type)
{
    return record_types[type].name;
}

enum stage record_type_stage(enum record_type type)
{
    return record_types[type].stage;
}

/* The first bytes of msgpack values. */
enum {
    FIXMAP = 0x80,
    FIXARRAY = 0x90,
    FIXSTR = 0xa0,
    FIRST_SIZED = 0xc0,
    NEVER_USED = 0xc1,
    NEGATIVE_FIXINT = 0xe0,
    RECORD_START = FIXARRAY | 2,
};

/* For each first byte from FIRST_SIZED on: what follows it. */
static const struct value_format {
    uint8_t length_size; /* a length of this many bytes */
    uint8_t fixed_size;  /* then this many bytes */
    uint8_t children;    /* then this many values for each unit of length; if zero, as many bytes */
} value_formats[NEGATIVE_FIXINT - FIRST_SIZED] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, never used, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* ext */
    {0, 4, 0}, {0, 8, 0},                                   /* float */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* uint */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* int */
    {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* fixext */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    {2, 0, 1}, {4, 0, 1},                                   /* array */
    {2, 0, 2}, {4, 0, 2},                                   /* map */
};

/* Measures the value at `at`, less its children. False if its length field is not all there. */
static inline bool measure_value(const uint8_t *at, size_t left, uint64_t *size, uint64_t *children)
{
    uint8_t first = *at;
    *size = 1;
    *children = 0;
    if (first < FIXMAP || first >= NEGATIVE_FIXINT) {
        return true;
    }
    if (first < FIXSTR) {
        *children = first < FIXARRAY ? 2U * (first - FIXMAP) : first - (unsigned)FIXARRAY;
        return true;
    }
    if (first < FIRST_SIZED) {
        *size += first - (unsigned)FIXSTR;
        return true;
    }
    struct value_format format = value_formats[first - FIRST_SIZED];
    if (left <= format.length_size) {
        return false;
    }
    uint64_t length = format.length_size ? decode_unsigned(at + 1, format.length_size, true) : 0;
    *size += (uint64_t)format.length_size + format.fixed_size + (format.children ? 0 : length);
    *children = length * format.children;
    return true;
}

static enum record_scan_status invalid(struct record_scan *scan, const char *problem)
{
    scan->problem = problem;
    return RECORD_INVALID;
}

enum record_scan_status record_scan(struct record_scan *scan, struct bytes available)
{
    if (available.size > 0 && available.data[0] != RECORD_START) {
        return invalid(scan, "no record starts there");
    }
    /* In locals, since this loop runs for every value of every stream. */
    uint64_t offset = scan->size;
    unsigned depth = scan->depth;
    uint32_t remaining = offset == 0 ? 1 : scan->remaining[depth];
    while (remaining > 0 && offset < available.size) {
        uint64_t size;
        uint64_t children;
        if (available.data[offset] == NEVER_USED) {
            return invalid(scan, "a record is not valid msgpack");
        }
        if (!measure_value(available.data + offset, available.size - offset, &size, &children)) {
            break;
        }
        offset += size;
        remaining--;
        if (children > 0) {
            scan->values += children;
            if (scan->values > RECORD_VALUE_LIMIT) {
                return invalid(scan, "a record is over the limit of 33,554,432 values");
            }
            if (depth + 1 == RECORD_NESTING_LIMIT) {
                return invalid(scan, "a record is over the limit of 15 levels of nesting");
            }
            scan->remaining[depth++] = remaining;
            remaining = (uint32_t)children;
        }
        while (remaining == 0 && depth > 0) {
            remaining = scan->remaining[--depth];
        }
    }
    scan->size = offset;
    scan->depth = depth;
    scan->remaining[depth] = remaining;
    if (offset > RECORD_SIZE_LIMIT) {
        return invalid(scan, "a record is over the limit of 256 MiB");
    }
    return remaining == 0 && offset <= available.size ? RECORD_WHOLE : RECORD_PARTIAL;
}

struct record record_identify(struct bytes bytes)
{
    uint64_t size;
    uint64_t children;
    uint8_t first = bytes.data[1];
    bool fixed = first >= FIXSTR && first < FIRST_SIZED;
    if (fixed && measure_value(bytes.data + 1, bytes.size - 1, &size, &children)) {
        struct bytes name = {bytes.data + 2, size - 1};
        for (enum record_type type = RECORD_HEADER; type < RECORD_TYPE_COUNT; type++) {
            if (bytes_equal(name, bytes_of_string(record_types[type].name))) {
                return (struct record){type, bytes};
            }
        }
    }
    return (struct record){RECORD_UNKNOWN, bytes};
}

bool record_unpack(struct record record, msgpack_zone *zone, msgpack_object *object)
{
    size_t offset = 0;
    msgpack_unpack_return result =
        msgpack_unpack((const char *)record.bytes.data, record.bytes.size, &offset, zone, object);
    if (result == MSGPACK_UNPACK_NOMEM_ERROR) {
        out_of_memory();
    }
    return result == MSGPACK_UNPACK_SUCCESS;
}
