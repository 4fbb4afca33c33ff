/* DWARF's types, read as far as a value needs them. No function here returns a null type. */
#pragma once

#include "symbol/variables/entry.h"
#include "symbol/variables/reader.h"

enum { BYTE_BITS = 8 };

enum type_kind {
    TYPE_VOID,
    TYPE_UNSUPPORTED,
    TYPE_ALIAS, /* a typedef, or a qualifier such as const */
    TYPE_INTEGER,
    TYPE_BOOLEAN,
    TYPE_CHARACTER,
    TYPE_FLOAT,
    TYPE_COMPLEX,
    TYPE_ENUM,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY, /* of one dimension: its elements may be arrays */
    TYPE_STRUCT,
    TYPE_FUNCTION,
};

/* A field, a base class, an enumerator, a function type's parameter, or a variant of Rust's. */
struct type_member {
    const char *name;
    struct entry_ref type;
    uint64_t bit_offset, bit_size; /* the size is zero but for a bit-field */
    uint64_t value;                /* of an enumerator, or the discriminant of a variant */
    bool is_base, has_value;
};

struct type_members {
    struct type_member *items;
    size_t count, capacity;
};

struct native_type {
    enum type_kind kind;
    uint16_t tag;
    bool is_signed;
    bool is_declaration; /* this unit does not have its members */
    bool has_size;
    uint64_t size;
    const char *name; /* unqualified; NULL if it has none */
    struct entry_ref ref;

    /* Of an array: its length, or else the bound that a frame has to supply. */
    bool has_length;
    uint64_t length, lower_bound;
    struct attribute_value count, upper_bound;

    /* Use the functions below for these. */
    struct entry_ref target_ref;
    struct native_type *target;
    const char *shown_name;
    bool has_members;
    struct type_members members, variants;
    struct type_member discriminant;
    struct entry_ref first_template_argument;
};

struct native_type *type_at(struct variable_reader *reader, struct entry_ref ref);
/* What it points to, holds, renames or returns. */
struct native_type *type_target(struct variable_reader *reader, struct native_type *type);
/* Without typedefs and qualifiers. */
struct native_type *type_strip(struct variable_reader *reader, struct native_type *type);
/* False if the size is unknown, or known only to a frame. */
bool type_size(struct variable_reader *reader, struct native_type *type, uint64_t *size);
/* Also fills in `variants`, `discriminant` and `first_template_argument`. */
const struct type_members *type_members(struct variable_reader *reader, struct native_type *type);

/* As the program would write it, with namespaces. */
const char *type_name(struct variable_reader *reader, struct native_type *type);

static inline uint64_t type_language(const struct native_type *type)
{
    return type->ref.unit ? type->ref.unit->attributes[AT_LANGUAGE].number : 0;
}
