/*
 * The map-shaped parts of the stream, each as a table of keys and struct members that serves both
 * the writer and the reader. A member that is zero or NULL is left out.
 */
#pragma once

#include "base/common.h"
#include "base/portable.h"

enum field_type {
    FIELD_END,
    FIELD_U64,
    FIELD_I64,
    FIELD_U32,
    FIELD_OFFSET, /* an int32_t, left out when it is OFFSET_UNKNOWN */
    FIELD_BOOL,
    FIELD_STRING,
    FIELD_BYTES,
};

struct field {
    const char *key;
    uint8_t key_length;
    enum field_type type;
    size_t offset;
};

extern const struct field header_fields[], module_fields[], thread_fields[], fact_fields[],
    companion_fields[], runtime_fields[], site_fields[], managed_thread_fields[], value_fields[],
    source_fields[];
extern const struct field wait_fields[], wait_descriptor_fields[], wait_process_fields[];

/* A stack's frames are one bin of these, little-endian: a value each would cost five times more. */
struct stored_frame {
    uint64_t pc, sp, fp;
    uint32_t cfa_offset, style;
};

/* To or from the host's byte order. */
static inline struct stored_frame stored_frame_convert(struct stored_frame frame)
{
    return (struct stored_frame){htole64(frame.pc), htole64(frame.sp), htole64(frame.fp),
                                 htole32(frame.cfa_offset), htole32(frame.style)};
}

/* What many frames of a stack have in common, so that it is written once. */
struct frame_style {
    const char *via, *kind;
    uint32_t flags, cfa_register;
};

extern const struct field task_fields[], style_fields[], cause_fields[];
