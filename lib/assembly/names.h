/*
 * Types and methods, spelt as Mono's own thread dump spells them. Three sources describe them: the
 * runtime's objects, an assembly's metadata, and the references in an AOT image. trace_names.h
 * builds on these for the spelling of .NET.
 */
#pragma once

#include "assembly/metadata.h"

/* ECMA-335, II.23.1.16. */
enum element {
    ELEMENT_VOID = 0x01,
    ELEMENT_BOOLEAN,
    ELEMENT_CHAR,
    ELEMENT_I1,
    ELEMENT_U1,
    ELEMENT_I2,
    ELEMENT_U2,
    ELEMENT_I4,
    ELEMENT_U4,
    ELEMENT_I8,
    ELEMENT_U8,
    ELEMENT_R4,
    ELEMENT_R8,
    ELEMENT_STRING,
    ELEMENT_POINTER,
    ELEMENT_BY_REFERENCE,
    ELEMENT_VALUE_TYPE,
    ELEMENT_CLASS,
    ELEMENT_CLASS_PARAMETER,
    ELEMENT_ARRAY,
    ELEMENT_INSTANCE,
    ELEMENT_TYPED_REFERENCE,
    ELEMENT_INTPTR = 0x18,
    ELEMENT_UINTPTR,
    ELEMENT_FUNCTION_POINTER = 0x1b,
    ELEMENT_OBJECT,
    ELEMENT_VECTOR,
    ELEMENT_METHOD_PARAMETER,
    ELEMENT_REQUIRED_MODIFIER,
    ELEMENT_OPTIONAL_MODIFIER,
    ELEMENT_SENTINEL = 0x41,
    ELEMENT_PINNED = 0x45,
};

struct type_list {
    struct type *items;
    uint32_t count;
};

struct type {
    const char *name;
    uint8_t element; /* of a generic instance, that of the open type */
    bool by_reference;
    struct type_list arguments;
    /* The definition, where metadata was the source and has it. */
    const struct metadata *metadata;
    uint32_t row;
};

struct generic_context {
    struct type_list of_class, of_method;
};

struct method {
    struct type owner;
    const char *name;
    struct generic_context context;
    struct type_list parameters;
    bool has_signature;
    uint8_t wrapper;
    uint32_t row; /* in the MethodDef table of `image`; zero if it has none */
    uint64_t image;
};

/* The work on one name. Types nest and refer to each other, so the budget bounds the recursion. */
struct namer {
    struct arena *arena;
    unsigned budget;
    bool failed;
    bool short_names; /* as Type.Name has them: no namespace, outer type, arguments or keywords */
};

enum { NAMER_BUDGET = 2000 };

/* False, for good, once the budget is spent or anything has failed. */
bool namer_spend(struct namer *namer);
/* These fail the namer rather than return nothing. */
struct type type_unknown(struct namer *namer);
struct type type_primitive(struct namer *namer, uint8_t element);
struct type type_named(struct namer *namer, const struct type *enclosing, const char *name_space,
                       const char *name);
struct type type_parameter(struct namer *namer, uint8_t element, const char *name, uint32_t number);
/* The stand-in for all the types that share one compiled body: T_REF, T_INT. */
struct type type_shared(struct namer *namer, struct type parameter, struct type constraint);
struct type type_array(struct namer *namer, struct type item, uint32_t rank);
struct type type_pointer(struct namer *namer, struct type target);
struct type type_reference(struct namer *namer, struct type target);
struct type type_instance(struct namer *namer, struct type open, struct type_list arguments);
/* To be filled in. Empty if the budget does not cover it. */
struct type_list type_list_new(struct namer *namer, uint32_t count);

const char *method_function(const struct method *method, struct arena *arena);
const char *method_signature(const struct method *method, struct arena *arena);
/* NULL for a method that is no wrapper. */
const char *method_wrapper(const struct method *method);

/* From metadata. Where `context` lacks an argument, the parameter's own name stands. */
struct type type_of_token(struct namer *namer, const struct metadata *metadata, uint32_t token);
struct method method_of_token(struct namer *namer, const struct metadata *metadata, uint32_t token,
                              const struct type *owner, struct type_list arguments);
/* The names of the generic parameters of a TypeDef or MethodDef. */
struct type_list generic_parameters(struct namer *namer, const struct metadata *metadata,
                                    uint32_t token);
struct type_list method_locals(struct namer *namer, const struct metadata *metadata,
                               const struct method *method);
/* NULL if it has none. */
const char *method_parameter_name(const struct metadata *metadata, uint32_t row, uint32_t index,
                                  struct arena *arena);
