/* Names from the runtime's own objects, which every method that it compiled or interprets has. */
#include "runtime/mono/layout.h"
#include "runtime/mono/mono.h"

/* The collector marks objects in the low bits of their first word. */
enum { OBJECT_MOVED = 1 << 0, OBJECT_TAGS = WORD - 1 };

static struct type read_type(struct namer *namer, struct memory *memory, uint64_t address);

static struct type type_of_class(struct namer *namer, struct memory *memory, uint64_t address)
{
    return read_type(namer, memory, address + CLASS_TYPE);
}

static uint64_t field(struct namer *namer, struct memory *memory, uint64_t address, size_t size)
{
    uint64_t value;
    namer->failed = !memory_read_unsigned(memory, address, size, &value) || namer->failed;
    return value;
}

static const char *string_field(struct namer *namer, struct memory *memory, uint64_t address)
{
    uint64_t text = field(namer, memory, address, WORD);
    return text ? memory_read_string(memory, namer->arena, text, NAME_LIMIT) : NULL;
}

static struct type_list read_types(struct namer *namer, struct memory *memory, uint64_t address,
                                   uint64_t count)
{
    struct type_list list = type_list_new(namer, (uint32_t)count);
    for (size_t i = 0; i < list.count; i++) {
        list.items[i] = read_type(namer, memory, field(namer, memory, address + i * WORD, WORD));
    }
    return list;
}

/* `address` is that of the pointer to them, which may be null. */
static struct type_list read_arguments(struct namer *namer, struct memory *memory, uint64_t address)
{
    uint64_t list = field(namer, memory, address, WORD);
    if (list == 0) {
        return (struct type_list){0};
    }
    uint64_t count = field(namer, memory, list + GENERIC_ARGUMENTS_COUNT, 4);
    return read_types(namer, memory, list + GENERIC_ARGUMENTS_TYPES,
                      count & GENERIC_ARGUMENTS_COUNT_MASK);
}

static struct type read_class_name(struct namer *namer, struct memory *memory, uint64_t address)
{
    if (!namer_spend(namer)) {
        return type_unknown(namer);
    }
    uint64_t outer = field(namer, memory, address + CLASS_ENCLOSING, WORD);
    struct type enclosing = outer ? read_class_name(namer, memory, outer) : (struct type){0};
    const char *name_space = string_field(namer, memory, address + CLASS_NAMESPACE);
    const char *name = string_field(namer, memory, address + CLASS_NAME);
    return type_named(namer, outer ? &enclosing : NULL, name_space, name);
}

static struct type read_parameter(struct namer *namer, struct memory *memory, uint8_t element,
                                  uint64_t address)
{
    const char *name = string_field(namer, memory, address + GENERIC_PARAMETER_NAME);
    uint64_t number = field(namer, memory, address + GENERIC_PARAMETER_NUMBER, 2);
    struct type type = type_parameter(namer, element, name, (uint32_t)number);
    uint64_t constraint = field(namer, memory, address + GENERIC_PARAMETER_CONSTRAINT, WORD);
    if (constraint != 0) {
        type.element = (uint8_t)field(namer, memory, constraint + TYPE_ELEMENT, 1);
    }
    return type;
}

static struct type read_plain_type(struct namer *namer, struct memory *memory, uint8_t element,
                                   uint64_t payload)
{
    struct type type;
    switch (element) {
    case ELEMENT_CLASS:
    case ELEMENT_VALUE_TYPE:
        type = read_class_name(namer, memory, payload);
        type.element = element;
        return type;
    case ELEMENT_POINTER:
        return type_pointer(namer, read_type(namer, memory, payload));
    case ELEMENT_VECTOR:
        return type_array(namer, type_of_class(namer, memory, payload), 1);
    case ELEMENT_ARRAY:
        type = type_of_class(namer, memory, field(namer, memory, payload, WORD));
        return type_array(namer, type,
                          (uint32_t)field(namer, memory, payload + ARRAY_TYPE_RANK, 1));
    case ELEMENT_INSTANCE:
        type = type_of_class(namer, memory, field(namer, memory, payload, WORD));
        return type_instance(namer, type,
                             read_arguments(namer, memory, payload + GENERIC_CLASS_ARGUMENTS));
    case ELEMENT_CLASS_PARAMETER:
    case ELEMENT_METHOD_PARAMETER:
        return read_parameter(namer, memory, element, payload);
    default:
        return type_primitive(namer, element);
    }
}

static struct type read_type(struct namer *namer, struct memory *memory, uint64_t address)
{
    uint8_t raw[TYPE_BITS + 1];
    if (!namer_spend(namer) || !memory_read(memory, address, raw, sizeof(raw))) {
        return type_unknown(namer);
    }
    uint64_t payload = decode_unsigned(raw + TYPE_PAYLOAD, WORD, false);
    struct type type = read_plain_type(namer, memory, raw[TYPE_ELEMENT], payload);
    return raw[TYPE_BITS] & TYPE_IS_BY_REFERENCE ? type_reference(namer, type) : type;
}

struct type type_of_object(struct namer *namer, struct memory *memory, uint64_t object)
{
    uint64_t table = field(namer, memory, object, WORD);
    if (namer->failed || (table & OBJECT_MOVED)) {
        return type_unknown(namer);
    }
    return type_of_class(namer, memory, field(namer, memory, table & ~(uint64_t)OBJECT_TAGS, WORD));
}

struct method method_of_runtime(struct namer *namer, struct memory *memory, uint64_t address)
{
    uint64_t bits = field(namer, memory, address + METHOD_BITS, 2);
    uint64_t class_address = field(namer, memory, address + METHOD_CLASS, WORD);
    uint32_t token = (uint32_t)field(namer, memory, address + METHOD_TOKEN, 4);
    struct method method = {.wrapper = bits >> METHOD_WRAPPER_SHIFT & METHOD_WRAPPER_MASK};
    method.row = !method.wrapper && token_table(token) == TABLE_METHOD_DEF ? token_row(token) : 0;
    method.image = field(namer, memory, class_address + CLASS_IMAGE, WORD);
    method.name = string_field(namer, memory, address + METHOD_NAME);
    method.owner = type_of_class(namer, memory, class_address);
    method.context.of_class = method.owner.arguments;
    if (bits & METHOD_IS_INFLATED) {
        method.context.of_method = read_arguments(namer, memory, address + METHOD_TYPE_ARGUMENTS);
    }
    uint64_t signature = field(namer, memory, address + METHOD_SIGNATURE, WORD);
    if (signature != 0) {
        uint64_t count = field(namer, memory, signature + SIGNATURE_COUNT, 2);
        method.parameters = read_types(namer, memory, signature + SIGNATURE_PARAMETERS, count);
        method.has_signature = true;
    }
    namer->failed = namer->failed || !method.name;
    return method;
}
