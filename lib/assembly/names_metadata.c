/* Names from an assembly's tables and signatures, for methods that the runtime never loaded. */
#include "assembly/names.h"

enum { CONVENTION_GENERIC = 0x10, PARAMETER_LIMIT = 1024, CANDIDATE_LIMIT = 4096 };
enum { BODY_FORMAT_MASK = 3, BODY_FAT = 3, BODY_LOCALS_TOKEN = 8 };

static const struct generic_context no_context;

/* A signature being read. */
struct signature {
    struct namer *namer;
    const struct metadata *metadata;
    const struct generic_context *context;
    struct scanner bytes;
};

static struct type read_type(struct signature *signature);

static struct type_list read_types(struct signature *signature, uint32_t count)
{
    struct type_list list = type_list_new(signature->namer, count);
    for (size_t i = 0; i < list.count; i++) {
        list.items[i] = read_type(signature);
    }
    return list;
}

/* The signature of local variables, or of a generic method's arguments. */
static struct type_list read_counted_types(struct signature signature)
{
    scanner_u8(&signature.bytes);
    return read_types(&signature, scanner_packed(&signature.bytes));
}

static struct type_list read_parameters(struct signature *signature)
{
    if (scanner_u8(&signature->bytes) & CONVENTION_GENERIC) {
        scanner_packed(&signature->bytes);
    }
    uint32_t count = scanner_packed(&signature->bytes);
    read_type(signature);
    return read_types(signature, count);
}

static struct type read_array(struct signature *signature)
{
    struct type item = read_type(signature);
    uint32_t rank = scanner_packed(&signature->bytes);
    scanner_skip_packed(&signature->bytes, scanner_packed(&signature->bytes)); /* sizes */
    scanner_skip_packed(&signature->bytes, scanner_packed(&signature->bytes)); /* lower bounds */
    return type_array(signature->namer, item, rank);
}

static struct type read_argument(struct signature *signature, uint8_t element)
{
    const struct generic_context *context = signature->context;
    struct type_list list =
        element == ELEMENT_CLASS_PARAMETER ? context->of_class : context->of_method;
    uint32_t number = scanner_packed(&signature->bytes);
    return number < list.count ? list.items[number]
                               : type_parameter(signature->namer, element, NULL, number);
}

static struct type read_type(struct signature *signature)
{
    struct namer *namer = signature->namer;
    uint8_t element = namer_spend(namer) ? scanner_u8(&signature->bytes) : 0;
    struct type type;
    switch (element) {
    case ELEMENT_REQUIRED_MODIFIER:
    case ELEMENT_OPTIONAL_MODIFIER:
        scanner_packed(&signature->bytes);
        return read_type(signature);
    case ELEMENT_SENTINEL:
    case ELEMENT_PINNED:
        return read_type(signature);
    case ELEMENT_BY_REFERENCE:
        return type_reference(namer, read_type(signature));
    case ELEMENT_POINTER:
        return type_pointer(namer, read_type(signature));
    case ELEMENT_VECTOR:
        return type_array(namer, read_type(signature), 1);
    case ELEMENT_ARRAY:
        return read_array(signature);
    case ELEMENT_CLASS:
    case ELEMENT_VALUE_TYPE:
        type = type_of_token(namer, signature->metadata,
                             metadata_type_token(scanner_packed(&signature->bytes)));
        type.element = type.element == ELEMENT_CLASS ? element : type.element;
        return type;
    case ELEMENT_INSTANCE:
        type = read_type(signature);
        return type_instance(namer, type, read_types(signature, scanner_packed(&signature->bytes)));
    case ELEMENT_CLASS_PARAMETER:
    case ELEMENT_METHOD_PARAMETER:
        return read_argument(signature, element);
    case ELEMENT_FUNCTION_POINTER:
        read_parameters(signature);
        return type_primitive(namer, element);
    default:
        return type_primitive(namer, element);
    }
}

/* The namespace is in the column after the name. */
static struct type read_name(struct namer *namer, const struct metadata *metadata,
                             enum column name_column, uint32_t row, uint32_t enclosing_token)
{
    struct type enclosing =
        enclosing_token ? type_of_token(namer, metadata, enclosing_token) : (struct type){0};
    const char *name = metadata_string(metadata, name_column, row, namer->arena);
    const char *name_space = metadata_string(metadata, name_column + 1, row, namer->arena);
    return type_named(namer, enclosing_token ? &enclosing : NULL, name_space, name);
}

static struct type read_definition(struct namer *namer, const struct metadata *metadata,
                                   uint32_t row)
{
    /* Asking the flags first spares most types the search. */
    const uint32_t nested_visibilities = 6;
    uint32_t outer = 0;
    if (metadata_cell(metadata, TYPE_DEF_FLAGS, row) & nested_visibilities) {
        uint32_t nesting = metadata_search(metadata, NESTED_CLASS_INNER, row);
        if (metadata_cell(metadata, NESTED_CLASS_INNER, nesting) != row) {
            return type_unknown(namer);
        }
        outer = token_of(TABLE_TYPE_DEF, metadata_cell(metadata, NESTED_CLASS_OUTER, nesting));
    }
    struct type type = read_name(namer, metadata, TYPE_DEF_NAME, row, outer);
    type.metadata = metadata;
    type.row = row;
    return type;
}

struct type type_of_token(struct namer *namer, const struct metadata *metadata, uint32_t token)
{
    uint32_t row = token_row(token);
    if (!namer_spend(namer)) {
        return type_unknown(namer);
    }
    if (token_table(token) == TABLE_TYPE_DEF) {
        return read_definition(namer, metadata, row);
    }
    if (token_table(token) == TABLE_TYPE_REF) {
        uint32_t scope = metadata_token(metadata, TYPE_REF_SCOPE, row);
        bool nested = token_table(scope) == TABLE_TYPE_REF;
        return read_name(namer, metadata, TYPE_REF_NAME, row, nested ? scope : 0);
    }
    if (token_table(token) == TABLE_TYPE_SPEC) {
        struct scanner bytes = metadata_blob(metadata, TYPE_SPEC_SIGNATURE, row);
        return read_type(&(struct signature){namer, metadata, &no_context, bytes});
    }
    return type_unknown(namer);
}

struct type_list generic_parameters(struct namer *namer, const struct metadata *metadata,
                                    uint32_t token)
{
    bool of_method = token_table(token) == TABLE_METHOD_DEF;
    uint8_t element = of_method ? ELEMENT_METHOD_PARAMETER : ELEMENT_CLASS_PARAMETER;
    uint32_t owner = token_row(token) << 1 | of_method;
    uint32_t first = metadata_search(metadata, GENERIC_PARAM_OWNER, owner);
    uint32_t count = 0;
    while (metadata_cell(metadata, GENERIC_PARAM_OWNER, first + count) == owner &&
           namer_spend(namer)) {
        count++;
    }
    struct type_list list = type_list_new(namer, count);
    for (uint32_t i = 0; i < list.count; i++) {
        const char *name = metadata_string(metadata, GENERIC_PARAM_NAME, first + i, namer->arena);
        list.items[i] = type_parameter(namer, element, name, i);
    }
    return list;
}

/* The signature is in the column after the name. */
static void read_member(struct namer *namer, const struct metadata *metadata,
                        enum column name_column, uint32_t row, struct method *method)
{
    struct signature signature = {namer, metadata, &method->context,
                                  metadata_blob(metadata, name_column + 1, row)};
    method->name = metadata_string(metadata, name_column, row, namer->arena);
    method->parameters = read_parameters(&signature);
    method->has_signature = true;
    namer->failed = namer->failed || !method->name;
}

static struct method read_method(struct namer *namer, const struct metadata *metadata, uint32_t row,
                                 const struct type *owner, struct type_list arguments)
{
    struct method method = {.row = row, .context.of_method = arguments};
    method.owner = owner
                       ? *owner
                       : read_definition(namer, metadata,
                                         metadata_search(metadata, TYPE_DEF_METHODS, row + 1) - 1);
    method.context.of_class = method.owner.arguments;
    if (method.owner.arguments.count == 0 && method.owner.metadata) {
        method.context.of_class = generic_parameters(namer, method.owner.metadata,
                                                     token_of(TABLE_TYPE_DEF, method.owner.row));
    }
    struct scanner convention = metadata_blob(metadata, METHOD_DEF_SIGNATURE, row);
    if (arguments.count == 0 && (scanner_u8(&convention) & CONVENTION_GENERIC)) {
        method.context.of_method =
            generic_parameters(namer, metadata, token_of(TABLE_METHOD_DEF, row));
    }
    read_member(namer, metadata, METHOD_DEF_NAME, row, &method);
    return method;
}

/* The row that a reference into its own assembly means, or zero. Heaps hold each entry once. */
static uint32_t resolve_member(const struct metadata *metadata, uint32_t row, uint32_t type_row)
{
    uint32_t name = metadata_cell(metadata, MEMBER_REF_NAME, row);
    uint32_t signature = metadata_cell(metadata, MEMBER_REF_SIGNATURE, row);
    struct row_range methods = metadata_list(metadata, TYPE_DEF_METHODS, type_row);
    for (uint32_t i = methods.first; i < methods.end && i - methods.first < CANDIDATE_LIMIT; i++) {
        if (metadata_cell(metadata, METHOD_DEF_NAME, i) == name &&
            metadata_cell(metadata, METHOD_DEF_SIGNATURE, i) == signature) {
            return i;
        }
    }
    return 0;
}

static struct method read_reference(struct namer *namer, const struct metadata *metadata,
                                    uint32_t row, struct type_list arguments)
{
    struct type owner =
        type_of_token(namer, metadata, metadata_token(metadata, MEMBER_REF_CLASS, row));
    struct method method = {.owner = owner, .context = {owner.arguments, arguments}};
    method.row = owner.metadata ? resolve_member(metadata, row, owner.row) : 0;
    read_member(namer, metadata, MEMBER_REF_NAME, row, &method);
    return method;
}

struct method method_of_token(struct namer *namer, const struct metadata *metadata, uint32_t token,
                              const struct type *owner, struct type_list arguments)
{
    uint32_t row = token_row(token);
    if (token_table(token) == TABLE_METHOD_SPEC) {
        struct scanner bytes = metadata_blob(metadata, METHOD_SPEC_ARGUMENTS, row);
        arguments = read_counted_types((struct signature){namer, metadata, &no_context, bytes});
        token = metadata_token(metadata, METHOD_SPEC_METHOD, row);
        row = token_row(token);
    }
    if (token_table(token) == TABLE_METHOD_DEF) {
        return read_method(namer, metadata, row, owner, arguments);
    }
    if (token_table(token) == TABLE_MEMBER_REF) {
        return read_reference(namer, metadata, row, arguments);
    }
    return (struct method){.owner = type_unknown(namer)};
}

struct type_list method_locals(struct namer *namer, const struct metadata *metadata,
                               const struct method *method)
{
    struct scanner body =
        metadata_at(metadata, metadata_cell(metadata, METHOD_DEF_BODY, method->row));
    bool fat = (scanner_u8(&body) & BODY_FORMAT_MASK) == BODY_FAT;
    scanner_skip(&body, BODY_LOCALS_TOKEN - 1);
    uint32_t token = fat ? (uint32_t)scanner_unsigned(&body, 4) : 0;
    if (token_table(token) != TABLE_STANDALONE_SIG) {
        return (struct type_list){0};
    }
    struct scanner bytes = metadata_blob(metadata, STANDALONE_SIGNATURE, token_row(token));
    return read_counted_types((struct signature){namer, metadata, &method->context, bytes});
}

const char *method_parameter_name(const struct metadata *metadata, uint32_t row, uint32_t index,
                                  struct arena *arena)
{
    struct row_range rows = metadata_list(metadata, METHOD_DEF_PARAMS, row);
    for (uint32_t i = rows.first; i < rows.end && i - rows.first < PARAMETER_LIMIT; i++) {
        if (metadata_cell(metadata, PARAM_NUMBER, i) == index + 1) {
            return metadata_string(metadata, PARAM_NAME, i, arena);
        }
    }
    return NULL;
}
