/*
 * The metadata tables of ECMA-335, partition II, and those that Portable PDB adds. They are read
 * from any memory: an assembly that the target has loaded, or a file.
 */
#pragma once

#include "assembly/scanner.h"

enum table {
    TABLE_MODULE = 0x00,
    TABLE_TYPE_REF = 0x01,
    TABLE_TYPE_DEF = 0x02,
    TABLE_METHOD_DEF = 0x06,
    TABLE_PARAM = 0x08,
    TABLE_MEMBER_REF = 0x0a,
    TABLE_ATTRIBUTE = 0x0c,
    TABLE_STANDALONE_SIG = 0x11,
    TABLE_TYPE_SPEC = 0x1b,
    TABLE_NESTED_CLASS = 0x29,
    TABLE_GENERIC_PARAM = 0x2a,
    TABLE_METHOD_SPEC = 0x2b,
    TABLE_DOCUMENT = 0x30,
    TABLE_METHOD_DEBUG = 0x31,
    TABLE_LOCAL_SCOPE = 0x32,
    TABLE_LOCAL_VARIABLE = 0x33,
    TABLE_COUNT = 64,
};

/* A column is its table and its position there. */
#define COLUMN(table, position) ((table) << 4 | (position))

enum column {
    MODULE_ID = COLUMN(TABLE_MODULE, 2),
    TYPE_REF_SCOPE = COLUMN(TABLE_TYPE_REF, 0),
    TYPE_REF_NAME,
    TYPE_REF_NAMESPACE,
    TYPE_DEF_FLAGS = COLUMN(TABLE_TYPE_DEF, 0),
    TYPE_DEF_NAME,
    TYPE_DEF_NAMESPACE,
    TYPE_DEF_METHODS = COLUMN(TABLE_TYPE_DEF, 5),
    METHOD_DEF_BODY = COLUMN(TABLE_METHOD_DEF, 0),
    METHOD_DEF_NAME = COLUMN(TABLE_METHOD_DEF, 3),
    METHOD_DEF_SIGNATURE,
    METHOD_DEF_PARAMS,
    PARAM_NUMBER = COLUMN(TABLE_PARAM, 1),
    PARAM_NAME,
    MEMBER_REF_CLASS = COLUMN(TABLE_MEMBER_REF, 0),
    MEMBER_REF_NAME,
    MEMBER_REF_SIGNATURE,
    ATTRIBUTE_OWNER = COLUMN(TABLE_ATTRIBUTE, 0),
    ATTRIBUTE_VALUE = COLUMN(TABLE_ATTRIBUTE, 2),
    STANDALONE_SIGNATURE = COLUMN(TABLE_STANDALONE_SIG, 0),
    TYPE_SPEC_SIGNATURE = COLUMN(TABLE_TYPE_SPEC, 0),
    NESTED_CLASS_INNER = COLUMN(TABLE_NESTED_CLASS, 0),
    NESTED_CLASS_OUTER,
    GENERIC_PARAM_OWNER = COLUMN(TABLE_GENERIC_PARAM, 2),
    GENERIC_PARAM_NAME,
    METHOD_SPEC_METHOD = COLUMN(TABLE_METHOD_SPEC, 0),
    METHOD_SPEC_ARGUMENTS,
    DOCUMENT_NAME = COLUMN(TABLE_DOCUMENT, 0),
    METHOD_DEBUG_DOCUMENT = COLUMN(TABLE_METHOD_DEBUG, 0),
    METHOD_DEBUG_POINTS,
    LOCAL_SCOPE_METHOD = COLUMN(TABLE_LOCAL_SCOPE, 0),
    LOCAL_SCOPE_VARIABLES = COLUMN(TABLE_LOCAL_SCOPE, 2),
    LOCAL_SCOPE_START = COLUMN(TABLE_LOCAL_SCOPE, 4),
    LOCAL_SCOPE_LENGTH,
    LOCAL_VARIABLE_FLAGS = COLUMN(TABLE_LOCAL_VARIABLE, 0),
    LOCAL_VARIABLE_SLOT,
    LOCAL_VARIABLE_NAME,
};

enum { COLUMN_LIMIT = 9, GUID_SIZE = 16, NAME_LIMIT = 4096 };

static inline uint32_t token_of(enum table table, uint32_t row)
{
    return (uint32_t)table << 24 | (row & 0xffffff);
}

static inline enum table token_table(uint32_t token)
{
    return token >> 24;
}

static inline uint32_t token_row(uint32_t token)
{
    return token & 0xffffff;
}

/* Rows count from 1. */
struct row_range {
    uint32_t first, end;
};

struct metadata {
    struct memory *memory;
    struct scanner file, sections, debug_directory, cli_header; /* of an assembly */
    bool mapped; /* its sections lie at their addresses, not at their offsets in the file */
    struct scanner strings, blobs, guids, pdb;
    struct metadata_table {
        uint64_t address;
        uint32_t row_count;
        uint8_t row_size;
        uint8_t offsets[COLUMN_LIMIT + 1];
    } tables[TABLE_COUNT];
};

bool metadata_open_assembly(struct metadata *metadata, struct scanner file);
/* The same for an image that a loader has mapped by section. */
bool metadata_open_mapped(struct metadata *metadata, struct scanner image);
/* A file that starts with the metadata root, as a Portable PDB does. */
bool metadata_open_root(struct metadata *metadata, struct scanner root);

/* What lies at a relative virtual address of an assembly, to the end of its section. */
struct scanner metadata_at(const struct metadata *metadata, uint32_t address);

/* Each yields zero, NULL or a failed scanner for a row that does not exist or cannot be read. */
uint32_t metadata_cell(const struct metadata *metadata, enum column column, uint32_t row);
/* For a column that refers to one of several tables. */
uint32_t metadata_token(const struct metadata *metadata, enum column column, uint32_t row);
const char *metadata_string(const struct metadata *metadata, enum column column, uint32_t row,
                            struct arena *arena);
struct scanner metadata_blob(const struct metadata *metadata, enum column column, uint32_t row);
struct scanner metadata_blob_at(const struct metadata *metadata, uint32_t offset);
/* The module's version ID, which each compilation makes anew. */
struct scanner metadata_module_id(const struct metadata *metadata);

/* The first row in which a sorted column is at least `value`; past the last one if none is. */
uint32_t metadata_search(const struct metadata *metadata, enum column column, uint32_t value);
/* The rows of another table that a row owns: up to where those of the next row begin. */
struct row_range metadata_list(const struct metadata *metadata, enum column column, uint32_t row);
/* The token for a type as signatures encode it. */
uint32_t metadata_type_token(uint32_t coded);

/* Whether the next 16 bytes are the GUID that `id` spells in hexadecimal, as .NET prints it. */
bool guid_matches(struct scanner guid, const char *id);
const char *guid_text(struct scanner guid, char text[2 * GUID_SIZE + 1]);
