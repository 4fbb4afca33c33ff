/*
 * The map-shaped parts of the stream, each as a table of keys and struct members that serves both
 * the writer and the reader. A member that is zero or NULL is left out.
 */
#pragma once

#include "base/common.h"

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

/* The items of a frame's array. Those from FRAME_ITEM_DETAIL on are optional. */
enum {
    FRAME_ITEM_PC,
    FRAME_ITEM_SP,
    FRAME_ITEM_FP,
    FRAME_ITEM_STYLE,
    FRAME_ITEM_CFA_OFFSET,
    FRAME_ITEM_DETAIL,
    FRAME_ITEM_REGISTERS,
};

/* What many frames of a stack have in common, so that it is written once. */
struct frame_style {
    const char *via, *kind;
    uint32_t flags, cfa_register;
};

extern const struct field style_fields[];
